/** The commands that read the log. */
import { Argument, type Command, Option } from 'commander';
import { add, collect } from '../add-command';
import { printJson } from '../output';

export const STATE_DIR = ['--state-dir <folder>', 'read the log in this state directory, with no daemon'] as const;
const AGENT = ['--agent <name>', "only this agent's sessions"] as const;

export function addHistoryCommands(akctl: Command): void {
  const addReader = (usage: string, description: string, run: Parameters<typeof add>[3]): Command =>
    add(akctl, usage, description, run).option(...STATE_DIR);

  addReader('summary [id]', 'what a session did: files, commands, hosts, refusals and tokens', async (options, id) =>
    (await import('../commands/summary')).summary(id, options),
  ).option('--all', 'do not shorten the lists');
  addReader('inspect [id]', 'show one session; by default, the latest in this workspace', async (options, id) =>
    (await import('../commands/inspect')).inspect(id, options),
  )
    .option('--watch', 'show it again at each change, until it ends')
    .addOption(new Option('--format <format>', 'mermaid prints its charts').choices(['text', 'mermaid']));
  addReader(
    'explain [id]',
    'why an alert or event was decided so; by default, the last refusal in this workspace',
    async (options, id) => (await import('../commands/explain')).explain(id, options),
  );
  addReader(
    'allow [alert]',
    'turn an alert, by default the last refusal here, into a narrow, lasting exception',
    async (options, id) => (await import('../commands/allow')).allow(id, options),
  ).option('--print', 'only print the exception');
  addReader(
    'replay [id...]',
    'what a policy would have decided differently on recorded sessions',
    async (options, ids) => (await import('../commands/replay')).replay(ids, options),
  )
    .requiredOption('--policy <path>', 'a file or folder; repeat it for several', collect)
    .option(...AGENT)
    .addOption(
      new Option('--fail-on <what>', 'exit 3 on a new refusal, or on any difference').choices(['block', 'change']),
    );
  addReader('learn [id...]', 'print a policy that allows only what recorded sessions did', async (options, ids) =>
    (await import('../commands/learn')).learn(ids, options),
  )
    .option(...AGENT)
    .option('--name <name>', "the policy's name", 'learned');
  addReader('export [id]', "print a session's records, one a line", async (options, id) =>
    (await import('../commands/export')).exportSession(id, options),
  ).option('--kinds <a,b>', 'only these kinds');
}

/** The script is made when it is asked for, so it has every command that was added by then. */
export function addCompletion(akctl: Command): void {
  akctl
    .command('completion')
    .description('print a script that completes commands and flags')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh']))
    .action(async (shell: string) => {
      const script = (await import('../commands/completion')).completionScript(akctl, shell);
      if (akctl.opts().json) printJson({ shell, script });
      else process.stdout.write(script);
    });
}
