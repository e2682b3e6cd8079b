/** akctl's commands for the log's integrity, the audit records and long bodies. */
import type { Command } from 'commander';
import { add, LIMIT } from './add-command';

export function addEvidenceCommands(akctl: Command): void {
  add(akctl, 'audit', 'list who changed what, and when', async (options) =>
    (await import('./commands/audit')).audit(options),
  )
    .option('--action <action>', 'only this action, such as session.kill, or this subject, such as policy')
    .option('--session <id>', 'only this session; a prefix of its id is enough')
    .option(...LIMIT)
    .option('--state-dir <dir>', "read this directory's log, with no daemon");

  const log = akctl.command('log').description("check the log, or expand an event's long body");
  add(log, 'verify', 'check the hash chain, with no daemon; exit 1 if the log was altered', async (options) =>
    (await import('./commands/log-verify')).logVerify(options),
  )
    .option('--state-dir <dir>', "the daemon's state directory")
    .option('--wal-dir <dir>', 'the log, if it is not in the state directory')
    .option('--key <file>', 'the key, if you keep a copy elsewhere');
  add(log, 'expand <handle>', 'print the whole of a text or input that an event cut short', async (options, handle) =>
    (await import('./commands/log-expand')).logExpand(handle, options),
  );
}
