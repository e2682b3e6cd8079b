/** akctl's commands for third-party packs and personas. None needs a daemon. */
import type { Command } from 'commander';
import { add } from './add-command';
import type * as Presets from './commands/preset';

function addPreset(parent: Command, usage: string, description: string, name: keyof typeof Presets): Command {
  return add(parent, usage, description, async (options, first, second) =>
    (await import('./commands/preset'))[name](options, first, second),
  );
}

function withPlace(command: Command): Command {
  return command
    .option('--ref <ref>', 'a branch, a tag or a whole commit id')
    .option('--path <folder>', 'only this folder of the source');
}

export function addPresetCommands(akctl: Command): void {
  const preset = akctl
    .command('preset')
    .description('vet and keep third-party policy packs, personas and instruction files')
    .option('--store <dir>', 'where presets are kept')
    .option('--state-dir <dir>', 'the daemon whose audit records get the change');
  withPlace(
    addPreset(preset, 'audit <source>', 'examine a folder or git repository; exit 1 at high risk', 'presetAudit'),
  );
  withPlace(addPreset(preset, 'import <source>', 'audit it, ask, and keep exactly what was audited', 'presetImport'))
    .option('--name <name>', "by default, the source's own")
    .option('--auto-confirm', 'do not ask if the risk is low')
    .option('--acknowledge-risk', 'import whatever the risk, without asking');
  addPreset(preset, 'list', 'list the imported presets', 'presetList');
  addPreset(preset, 'export <name> <folder>', "copy a preset's files into a folder", 'presetExport').option(
    '--policies',
    'only its policies, named for a policy folder',
  );
  const whitelist = preset.command('whitelist').description('keep the trusted sources');
  addPreset(whitelist, 'add <source>', 'trust a source, or github:OWNER/*', 'whitelistAdd');
  addPreset(whitelist, 'remove <source>', 'stop trusting one', 'whitelistRemove');
  addPreset(whitelist, 'list', 'list them', 'whitelistList');
}
