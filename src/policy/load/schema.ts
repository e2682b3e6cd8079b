/** The shape of each kind of document. A wrong shape refuses the file; values are judged afterwards. */
import { isIP } from 'node:net';
import { z } from 'zod';
import { agentNames } from '../../agents/catalog';
import { CLOUD_NAMES } from '../../agents/clouds';
import { DB_ENGINES } from '../../model/attachment';
import { ACTIONS } from '../../model/operation';
import { CONTENTS } from '../../model/secrets';
import { EFFECTS } from '../../model/verdict';
import { quote, unknown } from './diagnostic';
import { parseDuration } from './duration';
import { hinted } from './hints';

export const COVERAGES = ['full', 'degraded', 'none'] as const;
export const PROVENANCES = ['agent-written', 'agent-code'] as const;
export const CLOUDS = [...CLOUD_NAMES, 'unknown'];
export const PROCESSES = ['agent', 'child'] as const;
export const OPS = [...ACTIONS, 'open', 'query', 'expose'];
export const INTENTS = ['read', 'write', 'network', 'exec', 'unclassified'];

/** Null and the empty string mean "not set". */
function optional<T extends z.ZodType>(schema: T): z.ZodPreprocess<z.ZodOptional<T>> {
  return z.preprocess((value): unknown => (value === null || value === '' ? undefined : value), schema.optional());
}

/** One item stands for a list of one. */
function several<T extends z.ZodType>(item: T): z.ZodPreprocess<z.ZodArray<T>> {
  return z.preprocess(
    (value): unknown => (value === undefined || Array.isArray(value) ? value : [value]),
    hinted(z.array(item), { several: true }),
  );
}

/** The valid spelling of an enumerated value, whatever its letter case. */
export function spellingOf<T extends string>(text: string, valid: readonly T[]): T | undefined {
  return valid.find((candidate) => candidate.toLowerCase() === text.trim().toLowerCase());
}

function parsed<T>(parse: (text: string) => T | undefined, complaint: (text: string) => string): z.ZodType<T, string> {
  return z.string().transform((text, context) => {
    const value = parse(text);
    if (value === undefined) context.addIssue(complaint(text));
    return value ?? z.NEVER;
  });
}

function oneOf<T extends string>(what: string, valid: readonly T[]): z.ZodType<T, string> {
  const schema = parsed(
    (text) => spellingOf(text, valid),
    (text) => unknown(what, text, valid),
  );
  return hinted(schema, { words: valid });
}

/** Text that is judged afterwards. Only an editor is told the valid words. */
function word(words: readonly string[], pattern?: string): z.ZodString {
  return hinted(z.string(), { words, pattern });
}

/** Decimal digits, within the range. */
export function parseInteger(text: string, low: number, high: number): number | undefined {
  return /^\s*\d+\s*$/.test(text) && Number(text) >= low && Number(text) <= high ? Number(text) : undefined;
}

function integer(low: number, high: number): z.ZodType<number, string> {
  return parsed(
    (text) => parseInteger(text, low, high),
    (text) => `${quote(text)} is not a number from ${low} to ${high}`,
  );
}

const name = z.string().trim().min(1, 'a name cannot be empty');
const text = optional(z.string());
const texts = optional(several(z.string()));
/** An editor offers the known agents, and lets other names pass, since an administrator can add more. */
const selected = hinted(z.string(), {
  get words() {
    return ['*', ...agentNames()];
  },
  pattern: '[\\w-]+',
});
const agent = parsed(
  (value) => spellingOf(value, agentNames()),
  (value) => unknown('agent', value, agentNames()),
);
const effect = oneOf('effect', EFFECTS);
const flag = optional(
  hinted(z.string().trim(), { words: ['true', 'false', 'yes', 'no', 'on', 'off'] }).pipe(
    z.stringbool({ truthy: ['true', 'yes', 'on'], falsy: ['false', 'no', 'off'], error: 'expected true or false' }),
  ),
);

const system = z.object({
  op: optional(several(word(OPS, 'io_uring:\\w+'))),
  path: texts,
  dir: texts,
  except: texts,
  program: texts,
  subcommand: texts,
  args: optional(several(several(z.string()))),
  argsPrefix: optional(several(several(z.string()))),
  exceptArgs: texts,
  argCount: texts,
  by: texts,
  exceptBy: texts,
  process: optional(several(word(PROCESSES))),
  preexisting: flag,
  content: optional(several(word(CONTENTS))),
  cidr: texts,
  port: texts,
  fqdn: texts,
  host: texts,
  exitCode: texts,
});

const semantic = z.object({
  tool: texts,
  mcpMethod: texts,
  provider: texts,
  intentClass: optional(several(word(INTENTS))),
  taint: texts,
  provenance: optional(several(oneOf('provenance', PROVENANCES))),
  dbEngine: optional(several(word(DB_ENGINES))),
  dbTable: texts,
  dbOp: texts,
});

const condition = z.object({
  after: texts,
  within: text,
  sessionState: texts,
  coverage: optional(several(word(COVERAGES))),
  tampered: flag,
  cloud: optional(several(word(CLOUDS))),
  exceptCloud: optional(several(word(CLOUD_NAMES))),
  launched: flag,
  undo: flag,
  state: texts,
});

const when = z.object({ system: optional(system), semantic: optional(semantic), condition: optional(condition) });

const LONGEST_WINDOW_NS = 30 * 24 * 3600e9;
const rateLimit = z.object({
  count: integer(1, 1_000_000),
  per: parsed(
    (value) => [parseDuration(value) ?? 0].find((ns) => ns >= 1e6 && ns <= LONGEST_WINDOW_NS),
    (value) => `${quote(value)} is not a duration from 1ms to 720h, such as 1m`,
  ),
});

const stepFields = z.object({
  op: optional(oneOf('op', [...ACTIONS, 'query', 'expose'] as const)),
  tool: text,
  result: text,
  mcpMethod: text,
  provider: text,
  dbEngine: optional(oneOf('dbEngine', DB_ENGINES)),
  dbTable: texts,
  dbOp: text,
  path: text,
  to: text,
  program: text,
  subcommand: text,
  args: texts,
  by: texts,
  untrusted: flag,
  process: optional(oneOf('process', PROCESSES)),
  preexisting: flag,
  content: optional(oneOf('content', CONTENTS)),
  provenance: optional(oneOf('provenance', PROVENANCES)),
  address: optional(z.string().refine(isIP, 'expected an IP address')),
  port: optional(integer(1, 65535)),
  fqdn: text,
  exitCode: optional(integer(0, 255)),
  verdict: optional(effect),
  wait: optional(parsed(parseDuration, (value) => `${quote(value)} is not a duration such as 500ms or 1h30m`)),
});

const step = stepFields.refine(
  ({ op, tool, result, mcpMethod, provider }) => op ?? tool ?? result ?? mcpMethod ?? provider,
  'a step needs "op", "tool", "result", "mcpMethod" or "provider"',
);

const test = z.object({
  name: text,
  agent: optional(agent),
  user: text,
  groups: texts,
  workspace: text,
  coverage: optional(oneOf('coverage', COVERAGES)),
  tampered: flag,
  cloud: optional(oneOf('cloud', CLOUDS)),
  launched: flag,
  undo: flag,
  given: several(step).refine((steps) => steps.length > 0, '"given" needs at least one operation'),
  expect: effect,
  states: texts,
  rule: text,
});

const selection = z.object({
  selector: several(selected).refine((agents) => agents.length > 0, '"selector" is empty. ["*"] selects every agent'),
  users: texts,
  groups: texts,
  workspaces: texts,
});

const envelope = {
  apiVersion: text,
  kind: z.string(),
  metadata: z.object({ name, namespace: text, labels: z.unknown().optional(), annotations: z.unknown().optional() }),
  status: optional(z.object({ status: text })),
};

export const kindSchema = z.object({ kind: oneOf('kind', ['AgentKnoxPolicy', 'AgentKnoxStatechart']) });

export const policySchema = z.object({
  ...envelope,
  spec: selection.extend({
    defaultEffect: optional(effect),
    mode: optional(oneOf('mode', ['enforce', 'audit'])),
    locked: flag,
    last: flag,
    rules: optional(
      z.array(
        z.object({
          name,
          when,
          effect,
          reason: text,
          rateLimit: optional(rateLimit),
          addsWorkspace: flag,
          remember: flag,
        }),
      ),
    ),
    tests: optional(z.array(test)),
  }),
});

/** A bare target stands for `{ target }`, and nothing at all for a transition that goes nowhere. */
const chartTransition = z.preprocess(
  (value): unknown => (typeof value === 'string' ? { target: value } : (value ?? {})),
  hinted(z.object({ target: text, reenter: flag }), { shorthand: true }),
);

const stateFields = {
  type: optional(oneOf('type', ['parallel', 'compound', 'atomic'])),
  description: text,
  initial: text,
  on: optional(z.record(z.string(), chartTransition)),
  after: optional(z.record(z.string(), chartTransition)),
};

export type WrittenTransition = z.output<typeof chartTransition>;

export interface ChartState extends z.output<z.ZodObject<typeof stateFields>> {
  states?: Record<string, ChartState | undefined>;
}

const chartState: z.ZodType<ChartState> = z.object({
  ...stateFields,
  get states() {
    return optional(z.record(z.string(), optional(chartState)));
  },
});

export const chartSchema = z.object({
  ...envelope,
  spec: selection.extend({
    events: optional(z.record(z.string(), when.extend({ verdict: optional(several(effect)) }))),
    ...stateFields,
    states: z.record(z.string(), optional(chartState)),
  }),
});

export type PolicyDocument = z.output<typeof policySchema>;
export type ChartDocument = z.output<typeof chartSchema>;
export type Selection = z.output<typeof selection>;
export type WrittenRate = z.output<typeof rateLimit>;
export type When = z.output<typeof when>;
export type TestCase = z.output<typeof test>;
export type TestStep = z.output<typeof step>;
