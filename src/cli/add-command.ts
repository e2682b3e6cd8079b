/** How commands and their flags are declared. */
import { type Command, InvalidArgumentError } from 'commander';

function parseLimit(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) >= 2 ** 32) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

/** For a flag that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export const LIMIT = ['--limit <n>', 'how many of the newest', parseLimit, 100] as const;

/** `run` gets the flags, and then the operands that `usage` names. What it resolves to, if anything, is the exit status. */
export function add(
  parent: Command,
  usage: string,
  description: string,
  run: (options: never, ...operands: never[]) => Promise<number | void>,
): Command {
  const command = parent.command(usage).description(description);
  return command.action(async () => {
    process.exitCode = (await run(command.optsWithGlobals<never>(), ...(command.processedArgs as never[]))) ?? 0;
  });
}
