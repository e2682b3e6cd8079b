import type { Command } from 'commander';
import { add } from './add-command';
import type * as Commands from './commands/approvals';

const load = (): Promise<typeof Commands> => import('./commands/approvals');

function withTerms(command: Command): Command {
  return command
    .option('--once', 'for one use within 15 minutes (the default)')
    .option('--for <duration>', 'for a time, such as 10m')
    .option('--session', 'for the rest of the session')
    .option('--workspace', "for all of this user's sessions in this workspace, for 30 days")
    .option('--uses <n>', 'no more often than this');
}

export function addApprovalCommands(akctl: Command): void {
  add(akctl, 'approvals', 'list the pending approvals, and the grants in force', async (options) =>
    (await load()).approvals(options),
  ).option('--all', 'include those that are decided, spent or over');
  withTerms(
    add(akctl, 'approve [id]', 'let a refused action pass when it is tried again', async (options, id) =>
      (await load()).approve(id, options),
    ),
  );
  add(akctl, 'deny [id]', 'refuse an approval, and stop being asked about that action', async (options, id) =>
    (await load()).deny(id, options),
  );
  const grant = add(
    akctl,
    'grant <session> [action...]',
    'approve an action before it is tried',
    async (options, session, words) => (await load()).grant(session, words, options),
  );
  withTerms(grant)
    .option('--rule <name>', 'the Ask rule to lift')
    .option('--op <op>', 'what the action is (default: exec, with the command after --)')
    .option('--cwd <dir>', "where the command will run (default: the session's workspace)")
    .option('--print', 'print the signed token, and put nothing in force')
    .option('--token <token>', 'put a printed token in force; - reads it from standard input');
  add(akctl, 'revoke <id>', 'end a grant', async (options, id) => (await load()).revoke(id, options));
}
