/** The client. A command's code is loaded only when it runs, so none pays for another's libraries. */
import { Command, Option } from 'commander';
import { DEFAULT_GRPC_ADDRESS } from '../control/address';
import { EVENT_KINDS } from '../export/record';
import { ORDER_NAMES, ORDERS } from '../model/orders';
import { add, LIMIT } from './add-command';
import { addApprovalCommands } from './approval-commands';
import { packageVersion } from '../model/version';
import type { CommonOptions } from './daemon-link';
import { addFleetCommands } from './fleet-commands';
import { addEvidenceCommands } from './evidence-commands';
import { withLongFlags } from './go-flags';
import { surviveHangUp } from './hang-up';
import { addCompletion, addHistoryCommands, STATE_DIR } from './history/commands';
import { printLines, printProblem } from './output';
import { addPresetCommands } from './preset-commands';
import { addUndoCommands } from './undo/commands';

const akctl = new Command('akctl')
  .description('Look at and act on the sessions of an AgentKnox daemon.')
  // Commander's own would go with the usage, to stderr.
  .option('--version', 'print the version')
  .on('option:version', () => {
    printLines(packageVersion());
    process.exit(0);
  })
  .option('--addr <address>', `host:port or unix:PATH (default: ${DEFAULT_GRPC_ADDRESS}, or the daemon's socket)`)
  .option('--json', 'print JSON')
  .option('--tls-ca <file>', "for mutual TLS: the CA of the daemon's certificate")
  .option('--tls-cert <file>', 'for mutual TLS: your certificate')
  .option('--tls-key <file>', 'for mutual TLS: your key')
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({
    writeOut: (text) => process.stderr.write(text),
    outputError: (text) => printProblem(text.replace(/^error: /, '').trimEnd()),
  })
  .addHelpText('beforeAll', ({ error }) => (error ? 'akctl: missing or unknown command\n' : ''));

const events = async (options: CommonOptions & { limit: number }): Promise<void> =>
  (await import('./commands/events')).events(options);

add(akctl, 'sessions', 'list sessions', async (options) => (await import('./commands/sessions')).sessions(options))
  .option('--all', 'include those that only the log remembers')
  .option(...STATE_DIR);
addHistoryCommands(akctl);
for (const order of ORDER_NAMES) {
  add(akctl, `${order} [id]`, ORDERS[order].does, async (options, id) =>
    (await import('./commands/order')).order(order, id, options),
  );
}
add(akctl, 'ui', 'print a link to the dashboard', async (options) => (await import('./commands/ui')).ui(options))
  .option(...STATE_DIR)
  .addOption(new Option('--serve').hideHelp());
addUndoCommands(akctl);
addApprovalCommands(akctl);
add(akctl, 'alerts', 'print recent alerts', events).option(...LIMIT);
add(akctl, 'events', 'print recent events of one kind', events)
  .option('--kind <kind>', EVENT_KINDS.join(', '), 'alert')
  .option(...LIMIT);
add(akctl, 'stream', 'print events as they happen', async (options) =>
  (await import('./commands/stream')).stream(options),
).option('--kinds <a,b>', 'only these kinds');

const policy = add(
  akctl,
  'policy',
  'list the rules in force, when each is enforced and where it came from',
  async (options) => (await import('./commands/policy')).policy(options),
).option('--all', 'include built-in rules and default effects');
add(policy, 'check <path...>', 'check policy files, with no daemon', async (options, paths: string[]) =>
  (await import('./commands/policy-check')).policyCheck(paths, options),
);
add(policy, 'test <path...>', 'run the tests in policy files, with no daemon', async (options, paths: string[]) =>
  (await import('./commands/policy-test')).policyTest(paths, options),
);

add(akctl, 'trust', "let this repository's .agentknox/ loosen rules, until its content changes", async (options) =>
  (await import('./commands/trust')).trust(options),
).option('--revoke', 'take that back');
add(akctl, 'reload', 'read the policies again, and wait until they are in force', async (options) =>
  (await import('./commands/reload')).reload(options),
);
add(akctl, 'status', 'show the backend, the policies and any lost events', async (options) =>
  (await import('./commands/status')).status(options),
);
add(akctl, 'health', 'ask whether the daemon is serving', async (options) =>
  (await import('./commands/health')).health(options),
);
add(akctl, 'diagnose', 'check the connection to the daemon', async (options) =>
  (await import('./commands/diagnose')).diagnose(options),
);

add(akctl, 'mcp', 'serve MCP on standard input and output', async (options) =>
  (await import('./commands/mcp')).mcp(options),
)
  .option('--role <role>', 'worker (the default in a session), readonly (the default elsewhere) or orchestrator')
  .option('--readonly', 'the same as --role readonly');

addFleetCommands(akctl);
addEvidenceCommands(akctl);
addPresetCommands(akctl);
addCompletion(akctl);

// A reader such as `head` that has seen enough is no fault.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') printProblem(`cannot write the output: ${error.message}`);
  process.exit(error.code === 'EPIPE' ? 0 : 1);
});

surviveHangUp();
akctl.parseAsync(withLongFlags(process.argv.slice(2)), { from: 'user' }).catch((error: Error) => {
  printProblem(error.message);
  process.exitCode = 1;
});
