import { posix } from 'node:path';
import type { Operation } from '../../model/operation';
import type { Rule, SystemPredicate } from '../../model/rule';
import { refuses } from '../../model/verdict';
import { alternativesOf, matchGlob } from '../../model/glob';
import { VALUE_OPTIONS } from '../options';

const MAX_ARGUMENT_BYTES = 128 * 1024;
const CLUSTER = /^-[A-Za-z0-9]{2,32}$/;
const valueOptions = new Map(Object.entries(VALUE_OPTIONS));

/** The entries that each need an argument, in the order of the kernel's planes. */
export function argumentTerms({ argsPrefix = [], args = [] }: SystemPredicate = {}): string[][] {
  return [...argsPrefix, ...args];
}

/** Whether the rule's `program`, `subcommand`, `argCount`, `argsPrefix`, `args` and `exceptArgs` hold. */
export function matchesCommand(rule: Rule, operation: Operation): boolean {
  const { program, subcommand, argCount, args = [], argsPrefix = [], exceptArgs } = rule.system ?? {};
  if (exceptArgs && operation.action === 'exec' && isExcepted(exceptArgs, operation.argv ?? [])) return false;
  const namesArguments = (subcommand ?? argCount) !== undefined || args.length + argsPrefix.length > 0;
  if (!program && !namesArguments) return true;
  if (operation.action !== 'exec' && operation.action !== 'exit') return false;

  const names = baseNames(rule.effect === 'Allow' ? [operation.path] : [operation.path, operation.invoked]);
  if (program && !program.some((pattern) => names.some((name) => matchGlob(pattern, name, 'name')))) return false;
  if (!namesArguments) return true;

  const argv = operation.argv ?? [];
  const bytes = argv.reduce((sum, argument) => sum + Buffer.byteLength(argument) + 1, 0);
  if (bytes > MAX_ARGUMENT_BYTES) return refuses(rule.effect);

  const given = argv.slice(1);
  if (argCount && !argCount.includes(given.length)) return false;
  if (subcommand) {
    const word = subcommandOf(baseNames([operation.path, operation.invoked]), given);
    if (word === undefined || !subcommand.some((pattern) => matchGlob(pattern, word, 'argument'))) return false;
  }
  const holdsAt = (term: string[], text?: string): boolean =>
    text !== undefined && term.some((pattern) => matchGlob(pattern, text, 'argument'));
  if (!argsPrefix.every((term, at) => holdsAt(term, given[at]))) return false;
  return args.every((term) => term.some((pattern) => given.some((text) => matchesArgument(pattern, text))));
}

/** The kernel reads only the arguments that fit in its limit. */
function isExcepted(patterns: string[], argv: string[]): boolean {
  let bytes = 0;
  const read = argv.filter((argument) => (bytes += Buffer.byteLength(argument) + 1) <= MAX_ARGUMENT_BYTES);
  return read.slice(1).some((text) => patterns.some((pattern) => matchesArgument(pattern, text)));
}

function baseNames(paths: (string | undefined)[]): string[] {
  return paths.filter((path) => path !== undefined).map((path) => posix.basename(path));
}

function subcommandOf(programs: string[], given: string[]): string | undefined {
  const options = programs.flatMap((program) => valueOptions.get(program) ?? []);
  let isValue = false;
  for (const argument of given) {
    if (!isValue && !argument.startsWith('-')) return argument;
    isValue = !isValue && options.includes(argument);
  }
  return undefined;
}

function matchesArgument(pattern: string, argument: string): boolean {
  if (matchGlob(pattern, argument, 'argument')) return true;
  if (!CLUSTER.test(argument)) return false;
  return alternativesOf(pattern, 'argument').some(
    ([only, ...more]) =>
      only?.kind === 'text' &&
      more.length === 0 &&
      /^-[A-Za-z0-9]$/.test(only.text) &&
      argument.includes(only.text.charAt(1)),
  );
}
