/** A rule's `when` and a policy's selector, from what was written to what the evaluator takes. */
import { agentNames } from '../../agents/catalog';
import { CLOUD_NAMES } from '../../agents/clouds';
import { DB_ENGINES } from '../../model/attachment';
import { ACTIONS, type ActionName } from '../../model/operation';
import type { Condition, Rule, SemanticPredicate, SystemPredicate } from '../../model/rule';
import type { Selector } from '../../model/selector';
import { CONTENTS } from '../../model/secrets';
import { ARG_TERMS } from '../../model/tables';
import { actionsNamed } from '../actions';
import { quote, type Place } from './diagnostic';
import { parseDuration } from './duration';
import {
  CLOUDS,
  COVERAGES,
  INTENTS,
  OPS,
  PROCESSES,
  PROVENANCES,
  spellingOf,
  type Selection,
  type When,
} from './schema';
import * as value from './values';
import { ARGUMENT_LISTS, HOST_LISTS, orList, PORT_LISTS, SHARED_PATH_LISTS } from './variables';
import { withinDirectory } from './within-directory';

const MAX_PATH_DIR_PAIRS = 256;

const NETWORK: ActionName[] = ['connect', 'resolve'];
const COMMANDS: ActionName[] = ['exec', 'exit'];

/** The only actions that have each of these fields. */
const CARRIED_BY: Partial<Record<keyof SystemPredicate, ActionName[]>> = {
  path: ACTIONS.filter((action) => !['resolve', 'listen', 'ptrace', 'kill', 'setuid', 'io_uring'].includes(action)),
  program: COMMANDS,
  subcommand: COMMANDS,
  args: COMMANDS,
  argsPrefix: COMMANDS,
  exceptArgs: ['exec'],
  argCount: COMMANDS,
  cidr: [...NETWORK, 'listen'],
  port: [...NETWORK, 'listen'],
  fqdn: NETWORK,
  host: NETWORK,
  exitCode: ['exit'],
};

export function readSelector(spec: Selection, place: Place): Selector {
  const list = listsOf(spec, place);
  return defined({
    agents: list('selector', value.word('agent', ['*', ...agentNames()])) ?? [],
    users: list('users', value.plainName),
    groups: list('groups', value.plainName),
    workspaces: list('workspaces', value.pathPattern),
  });
}

/** `lists` are the names that may stand for paths. */
export function readWhen(
  when: When,
  place: Place,
  lists = SHARED_PATH_LISTS,
): Pick<Rule, 'system' | 'semantic' | 'condition'> {
  if (!when.system && !when.semantic) place.report('error', 'a "system" or a "semantic" block is needed here');
  return defined({
    system: when.system && readSystem(when.system, place.at('system'), lists),
    semantic: when.semantic && readSemantic(when.semantic, place.at('semantic')),
    condition: when.condition && readCondition(when.condition, place.at('condition')),
  });
}

function readSystem(
  written: NonNullable<When['system']>,
  place: Place,
  lists: typeof SHARED_PATH_LISTS,
): SystemPredicate {
  const list = listsOf(written, place);
  const paths = (key: 'path' | 'except' | 'by' | 'exceptBy'): string[] | undefined =>
    list(key, orList(lists, value.pathPattern))?.flat();
  const terms = (key: 'args' | 'argsPrefix'): string[][] | undefined =>
    written[key]?.length
      ? written[key].map(
          (term, at) => value.readList(term, place.at(key, at), orList(ARGUMENT_LISTS, value.argument))?.flat() ?? [],
        )
      : undefined;
  const { args = [], argsPrefix = [] } = written;
  if (args.length > ARG_TERMS) {
    place.at('args').report('error', `"args" has more than ${ARG_TERMS} entries. Nest a list for any-of`);
  } else if (args.length + argsPrefix.length > ARG_TERMS) {
    place.at('argsPrefix').report('error', `"argsPrefix" and "args" have more than ${ARG_TERMS} entries in all`);
  }
  if (written.subcommand && written.argCount) {
    place.at('argCount').report('error', 'a rule takes "subcommand" or "argCount", not both. Use "argsPrefix" with it');
  }
  if (written.fqdn && written.host) {
    place.at('host').report('error', 'a rule takes "fqdn" or "host", not both. Write two rules');
  }
  const processes = list('process', value.word('process', PROCESSES));
  const system: SystemPredicate = defined({
    op: list('op', operation(OPS)),
    path: combine(paths('path'), list('dir', value.directory), place.at('dir')),
    except: written.except?.length ? paths('except') : undefined,
    program: list('program', value.programName),
    subcommand: list('subcommand', value.subcommand),
    args: terms('args'),
    argsPrefix: terms('argsPrefix'),
    exceptArgs: written.exceptArgs?.length ? list('exceptArgs', value.argument) : undefined,
    argCount: list('argCount', value.integer(0, 127)),
    by: paths('by'),
    exceptBy: written.exceptBy?.length ? paths('exceptBy') : undefined,
    process: new Set(processes).size === 1 ? processes?.[0] : undefined,
    preexisting: written.preexisting,
    content: list('content', value.word('content', CONTENTS)),
    cidr: list('cidr', value.cidr),
    port: list('port', orList(PORT_LISTS, value.integer(0, 65535)))?.flat(),
    fqdn: list('fqdn', orList(HOST_LISTS, value.domain))?.flat(),
    host: list('host', value.host),
    exitCode: list('exitCode', value.integer(0, 255)),
  });
  if (system.content && system.op?.join() !== 'read') place.at('content').report('error', '"content" needs "op: read"');
  checkFieldsMeet(system, place);
  return system;
}

function operation(valid: string[]): value.Reader<string> {
  const known = value.word('op', valid);
  return (text, place) => (/^io_uring:\w+$/i.test(text) ? text.toLowerCase() : known(text, place));
}

function combine(paths: string[] | undefined, directories: string[] | undefined, place: Place): string[] | undefined {
  if (!paths || !directories) return paths ?? directories?.map((directory) => `${directory}**`);
  if (paths.length * directories.length > MAX_PATH_DIR_PAIRS) {
    place.report('error', `"path" and "dir" make more than ${MAX_PATH_DIR_PAIRS} pairs`);
    return [];
  }
  const pairs = paths.flatMap((path) => directories.map((directory) => withinDirectory(path, directory)));
  const both = pairs.flatMap((patterns) => patterns ?? []);
  if (pairs.includes(undefined)) {
    place.report('error', '"path" and "dir" start from different roots. Start both alike, or start "path" with **');
  } else if (pairs.length > 0 && both.length === 0) place.report('error', 'nothing below "dir" can match "path"');
  return both;
}

/** Reports a field that none of the rule's operations has. */
function checkFieldsMeet(system: SystemPredicate, place: Place): void {
  if (system.path && (system.cidr ?? system.port ?? system.fqdn ?? system.host)) {
    return place.report('error', 'this can never match: an operation has a path or a destination, not both');
  }
  let actions = system.op ? actionsNamed(system.op) : ACTIONS;
  for (const [field, carriers] of Object.entries(CARRIED_BY)) {
    if (!(field in system) || actions.length === 0) continue;
    actions = actions.filter((action) => carriers.includes(action));
    if (actions.length > 0) continue;
    place.at(field).report('error', `this can never match: ${quote(field)} needs op ${carriers.join(' or ')}`);
  }
}

function readSemantic(written: NonNullable<When['semantic']>, place: Place): SemanticPredicate {
  const list = listsOf(written, place);
  const lowerCase: value.Reader<string> = (text) => text.trim().toLowerCase();
  const label = value.word('taint', ['sensitive', 'user-unseen', 'data-flow']);
  return defined({
    tool: list('tool', value.glob('name')),
    mcpMethod: list('mcpMethod', value.glob('name')),
    provider: list('provider', lowerCase),
    intentClass: list('intentClass', value.word('intentClass', INTENTS)),
    taint: list('taint', (text, at) => {
      if (!spellingOf(text, PROVENANCES)) return label(text, at);
      at.report('error', `${quote(text)} is not a taint. Write "provenance: ${text}"`);
      return undefined;
    }),
    provenance: list('provenance', lowerCase),
    dbEngine: list('dbEngine', value.word('dbEngine', DB_ENGINES)),
    dbTable: list('dbTable', value.glob('name')),
    dbOp: list('dbOp', lowerCase),
  });
}

function readCondition(written: NonNullable<When['condition']>, place: Place): Condition {
  const list = listsOf(written, place);
  return defined({
    after: list('after', operation([...OPS.filter((op) => op !== 'expose'), 'network'])),
    withinNs: readWithin(written, place.at('within')),
    sessionState: list('sessionState', value.word('sessionState', ['active', 'ended'] as const)),
    coverage: list('coverage', value.word('coverage', COVERAGES)),
    tampered: written.tampered,
    cloud: list('cloud', value.word('cloud', CLOUDS)),
    exceptCloud: list('exceptCloud', value.word('cloud', CLOUD_NAMES)),
    launched: written.launched,
    undo: written.undo,
    state: list('state', value.plainName),
  });
}

function readWithin({ after, within }: NonNullable<When['condition']>, place: Place): number | undefined {
  if (within === undefined) return undefined;
  const nanoseconds = parseDuration(within);
  if (!after) place.report('error', '"within" needs "after"');
  else if (nanoseconds === undefined) {
    place.report('error', `${quote(within)} is not a duration such as 500ms or 1h30m`);
  }
  // To the kernel, 0 is no limit.
  return after && nanoseconds !== undefined ? Math.max(nanoseconds, 1) : undefined;
}

type ListKey<T> = { [K in keyof T]-?: T[K] extends string[] | undefined ? K : never }[keyof T];

function listsOf<T>(written: T, place: Place): <V>(key: ListKey<T>, read: value.Reader<V>) => V[] | undefined {
  return (key, read) => value.readList(written[key] as string[] | undefined, place.at(key), read);
}

/** The same object without its undefined fields. */
export function defined<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, field]) => field !== undefined)) as T;
}
