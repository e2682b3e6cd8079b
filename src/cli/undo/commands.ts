/** The commands that show what a session changed, and take it back. */
import type { Command } from 'commander';
import { add } from '../add-command';

const STATE_DIR = ['--state-dir <folder>', 'the state directory that the session ran with'] as const;

export function addUndoCommands(akctl: Command): void {
  add(
    akctl,
    'diff [id] [path...]',
    'print what a session changed in its workspace, as a patch',
    async (options, id, paths) => (await import('../commands/diff')).diff(id, paths, options),
  )
    .option('--steps', "list the session's prompts, tool calls and undos instead")
    .option('--step <step>', "only this step's changes")
    .option('--to <step>', 'only the changes from this step on')
    .option('--all', "include others' changes")
    .option(...STATE_DIR);
  add(akctl, 'undo [id] [path...]', 'put back what a session changed in its workspace', async (options, id, paths) =>
    (await import('../commands/undo')).undo(id, paths, options),
  )
    .option('--to <step>', 'go back only to before this prompt, tool call or undo')
    .option('--all', "revert others' changes during the session too")
    .option('-y, --yes', 'do not ask')
    .option(...STATE_DIR);
}
