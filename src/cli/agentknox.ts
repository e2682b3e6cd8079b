/** The daemon and the commands that need the kernel. A command's code is loaded only when it runs. */
import { Command, InvalidArgumentError, Option } from 'commander';
import { VARIABLE_EXPECTED, VARIABLE_PATTERN } from '../model/variable-pattern';
import { packageVersion } from '../model/version';
import { collect } from './add-command';
import type { DaemonFlags } from './commands/daemon';
import type { OffsetDbFlags } from './commands/offsetdb';
import type { RunFlags } from './commands/run';
import { withLongFlags } from './go-flags';
import { surviveHangUp } from './hang-up';
import { OWN_FAILURE, tell } from './run/notices';

const program = new Command('agentknox')
  .description('Watch and restrain AI coding agents from the kernel. With no command, run the daemon.')
  .version(packageVersion(), '--version')
  .option('--config <file>', 'the config file (default: agentknox.yaml here, then in /etc/agentknox)')
  .option('--scope <cgroup>', 'guard only the processes in this cgroup and below it')
  .option('--log-level <level>', 'debug, info, warn or error')
  .enablePositionalOptions()
  .helpCommand(true)
  .configureOutput({ outputError: (text) => tell(text.replace(/^error: /, '').trimEnd()) })
  .action(async (flags: DaemonFlags) => exitWith((await import('./commands/daemon')).daemon(flags)));

program
  .command('run')
  .description('run a command as one guarded session, and exit with its status')
  .usage('[options] -- COMMAND...')
  .argument('<command...>')
  .option('--policy <path>', 'a policy file or folder, ahead of the default pack (repeatable)', collect)
  .option('--no-default-policy', 'leave the default pack out')
  .option('--state-dir <dir>', 'keep the log and the control socket here')
  .option('--socket <path>', 'join the daemon at this socket (default: $AGENTKNOX_SOCKETPATH, or the host daemon)')
  .option('--agent <name>', "the agent that policies select (default: from the command's name)")
  .option(
    '--workspace <dir>',
    'what ${workspace} stands for (repeatable; default: the git top level, or this folder)',
    collect,
  )
  .option('--user <user>', 'for root: run the command as this user')
  .option('--env <name>', 'pass this variable on too; a final * stands for any ending (repeatable)', collectVariable)
  .option('--inherit-env', 'pass every variable on, secrets too')
  .addOption(new Option('--strict-env', 'pass on only a list of well-known variables').conflicts('inheritEnv'))
  .addOption(
    new Option('--fail-on <what>', 'exit 3 if the command succeeds but met a refusal or lost events').choices([
      'block',
    ]),
  )
  .option('--report <file>', 'write the session and its alerts to this file, as JSON')
  .option('--ui', 'print a link to the dashboard before the command starts')
  .option('--no-prompt', 'ask nothing on this terminal, and give the command the terminal itself')
  .passThroughOptions()
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : OWN_FAILURE))
  .action(async (command: string[], flags: RunFlags) =>
    exitWith((await import('./commands/run')).run(command, flags), OWN_FAILURE),
  );

program
  .command('doctor')
  .description('show what this host can enforce, and how to close each gap')
  .action(async () => exitWith((await import('./commands/doctor')).doctor()));

program
  .command('demo')
  .description('try the default rules in a temporary home, under real enforcement')
  .action(async () => exitWith((await import('./commands/demo')).demo()));

program
  .command('unload')
  .description('remove what a stopped daemon left enforcing in the kernel')
  .option('--config <file>', "the daemon's config file")
  .option('--state-dir <dir>', "the daemon's state directory")
  .action(async (flags: { config?: string; stateDir?: string }) =>
    exitWith((await import('./commands/unload')).unload({ config: program.opts<DaemonFlags>().config, ...flags })),
  );

program
  .command('offsetdb')
  .description("list a program's TLS functions for the offset DB, or as byte signatures")
  .option('--set <entry>', 'an entry by hand: <build-id>:<name>=<hex offset>,...')
  .option('--pid <pid>', 'take them from the files that this process has mapped')
  .option('--binary <path>', 'take them from this file')
  .option('--out <path>', 'merge the result into this file')
  .option('--signatures', 'write signatures.json from --binary instead')
  .option('--siglen <bytes>', 'the length of a signature', '24')
  .action(async (flags: OffsetDbFlags) => exitWith((await import('./commands/offsetdb')).offsetdb(flags)));

program
  .command('private-daemon <request>', { hidden: true })
  .option('--detach-to <socket>')
  .action(async (request: string, flags: { detachTo?: string }) =>
    exitWith((await import('./commands/private-daemon')).privateDaemon(request, flags.detachTo)),
  );

function collectVariable(name: string, earlier?: string[]): string[] {
  if (!VARIABLE_PATTERN.test(name)) throw new InvalidArgumentError(`Expected ${VARIABLE_EXPECTED}.`);
  return collect(name, earlier);
}

async function exitWith(status: Promise<number>, onFailure: number = 1): Promise<void> {
  try {
    process.exit(await status);
  } catch (error) {
    tell((error as Error).message);
    process.exit(onFailure);
  }
}

/** Go-style flags, short of the command that `run` is given: its own `-name` must stay as typed. */
function ownArguments(args: string[]): string[] {
  if (args[0] !== 'run') return withLongFlags(args);
  const { options = [] } = program.commands.find((command) => command.name() === 'run') ?? {};
  const takesValue = (word = ''): boolean =>
    options.some(({ long, required }) => required && long === word.replace(/^--?/, '--'));
  let end = 1;
  while (args[end]?.startsWith('-') && args[end] !== '--') end += takesValue(args[end]) ? 2 : 1;
  return [...withLongFlags(args.slice(0, end)), ...args.slice(end)];
}

surviveHangUp();
void program.parseAsync(ownArguments(process.argv.slice(2)), { from: 'user' });
