import { describeInvalid } from '../../model/invalid-policy';
import { type CommonOptions, read } from '../daemon-link';
import { printJson, printLines, printTable } from '../output';

export async function status(options: CommonOptions): Promise<void> {
  const daemon = await read(options, (client) => client.status());
  if (options.json) return printJson(daemon);
  const { canary, policy, forwarding } = daemon;
  const losses = Object.entries(daemon.losses).filter(([, count]) => count > 0);
  printTable([
    ['daemon', `${daemon.version}, pid ${daemon.pid}, since ${daemon.started}`],
    ['backend', daemon.backend],
    ['canary', `${canary.passed ? 'passed' : 'failed'}: ${canary.detail}`],
    ['dry run', daemon.dry_run ? 'yes: nothing is refused' : 'no'],
    ['scope', daemon.private ? 'one run, and no other agent' : (daemon.scope ?? 'the whole host')],
    ['policy', `${policy.version}, generation ${policy.generation}, rules: ${policy.rules}`],
    ['digest', policy.digest],
    ...policy.files.map((file) => ['file', file]),
    ...(policy.invalid ?? []).map((file) => ['INVALID', describeInvalid(file)]),
    ...(forwarding ? [['forwarding', forwarding.error ?? `to ${forwarding.address}`]] : []),
    ...(daemon.log_fault ? [['log', `NOT BEING WRITTEN: ${daemon.log_fault}`]] : []),
    ...(daemon.failed_updates ? [['map updates', `${daemon.failed_updates} FAILED`]] : []),
    ['events lost', losses.map(([where, count]) => `${where}: ${count}`).join(', ') || 'none'],
  ]);
  printLines(...policy.diagnostics.map((diagnostic) => diagnostic.text));
}
