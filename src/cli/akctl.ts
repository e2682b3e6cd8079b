/** The client. A command's code is loaded only when it runs, so none pays for another's libraries. */
import { Command, InvalidArgumentError } from 'commander';
import { DEFAULT_GRPC_ADDRESS } from '../control/address';
import { EVENT_KINDS } from '../export/record';
import { ORDER_NAMES, ORDERS } from '../model/orders';
import { addApprovalCommands } from './approval-commands';
import { packageVersion } from '../model/version';
import type { CommonOptions } from './daemon-link';
import { addFleetCommands } from './fleet-commands';
import { addEvidenceCommands } from './evidence-commands';
import { withLongFlags } from './go-flags';
import { surviveHangUp } from './hang-up';
import { addCompletion, addHistoryCommands, STATE_DIR } from './history/commands';
import { printJson, printLines, printProblem } from './output';
import { addPresetCommands } from './preset-commands';

type Options = CommonOptions & { limit: number };

function parseLimit(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) >= 2 ** 32) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

/** Adds a command. What `run` resolves to, if anything, is the exit status. */
function add<Operand = string>(
  parent: Command,
  usage: string,
  description: string,
  run: (options: Options, operand: Operand) => Promise<number | void>,
): Command {
  const command = parent.command(usage).description(description);
  return command.action(async () => {
    process.exitCode = (await run(command.optsWithGlobals(), command.processedArgs[0] as Operand)) ?? 0;
  });
}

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

const link = () => import('./daemon-link');
const show = ({ json }: Options, value: object, line: string): void => (json ? printJson(value) : printLines(line));
const events = async (options: Options): Promise<void> => (await import('./commands/events')).events(options);
const limit = ['--limit <n>', 'how many of the newest', parseLimit, 100] as const;

add(akctl, 'sessions', 'list sessions', async (options) => (await import('./commands/sessions')).sessions(options))
  .option('--all', 'include those that only the log remembers')
  .option(...STATE_DIR);
addHistoryCommands(akctl);
for (const order of ORDER_NAMES) {
  add(akctl, `${order} <id>`, ORDERS[order].does, async (options, id) => {
    const session = await (await link()).change(options, (client) => client[order](id));
    show(options, session, `${ORDERS[order].done} ${session.id}`);
  });
}
add(akctl, 'ui', 'print a link to the dashboard', async (options) => {
  const dashboard = await (await link()).change(options, (client) => client.dashboard());
  show(options, dashboard, dashboard.url);
});
addApprovalCommands(akctl);
add(akctl, 'alerts', 'print recent alerts', events).option(...limit);
add(akctl, 'events', 'print recent events of one kind', events)
  .option('--kind <kind>', EVENT_KINDS.join(', '), 'alert')
  .option(...limit);
add(akctl, 'stream', 'print events as they happen', async (options) =>
  (await import('./commands/stream')).stream(options),
).option('--kinds <a,b>', 'only these kinds');

const policy = add(akctl, 'policy', 'list the rules in force, and when each is enforced', async (options) =>
  (await import('./commands/policy')).policy(options),
).option('--all', 'include built-in rules and default effects');
add<string[]>(policy, 'check <path...>', 'check policy files, with no daemon', async (options, paths) =>
  (await import('./commands/policy-check')).policyCheck(paths, options),
);
add<string[]>(policy, 'test <path...>', 'run the tests in policy files, with no daemon', async (options, paths) =>
  (await import('./commands/policy-test')).policyTest(paths, options),
);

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

addFleetCommands(akctl, parseLimit);
addEvidenceCommands(akctl, parseLimit);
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
