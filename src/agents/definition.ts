/** The shape of an agent's file. docs/reference/agents.md says what each key does. */
import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { GlobError, matchGlob, parseGlob, splitRoot } from '../model/glob';
import { VARIABLE_PATTERN } from '../model/variable-pattern';
import { CLOUD_NAMES } from './clouds';

/** The record formats that src/sensors/transcripts can read. */
export const TRANSCRIPT_FORMATS = [
  'claude-code',
  'cline',
  'codex',
  'copilot',
  'crush',
  'gemini',
  'opencode',
  'pi',
  'qwen',
] as const;

/** One item stands for a list of one, and a key that is left out or blank for an empty list. */
function list<T>(
  item: z.ZodType<T>,
): z.ZodPipe<z.ZodOptional<z.ZodType<T[] | null>>, z.ZodTransform<T[], T[] | null | undefined>> {
  return z
    .union([z.array(item), item.transform((one) => [one])], { error: ({ errors }) => reasonIn(errors) })
    .nullish()
    .transform((items) => items ?? []);
}

/** Of the two ways to write a list, the complaint about the one that was meant. */
function reasonIn(attempts: z.core.$ZodIssue[][]): string | undefined {
  const issues = attempts.flat();
  return (issues.find(({ code }) => code !== 'invalid_type') ?? issues.at(-1))?.message;
}

function flawOf(glob: string): string | undefined {
  try {
    parseGlob(glob);
    return undefined;
  } catch (error) {
    if (error instanceof GlobError) return error.message;
    throw error;
  }
}

function checked(flaw: (text: string) => string | undefined | false): z.ZodString {
  return z.string().superRefine((text, context) => {
    const found = flaw(text);
    if (found) context.addIssue(`${JSON.stringify(text)}: ${found}`);
  });
}

function matching(shape: RegExp, advice: string): z.ZodString {
  return checked((text) => !shape.test(text) && advice);
}

function regExpFlaw(source: string): string | undefined {
  try {
    new RegExp(source);
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

/** Refuses an unknown key, and offers the nearest known one. */
function mapping<Shape extends z.core.$ZodLooseShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const unknownKey = (key = ''): string => `unknown key. The nearest is "${closest(key, Object.keys(shape))}"`;
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? unknownKey(issue.keys[0]) : undefined),
  });
}

const NO_ROOT = 'a path starts with /, ~, ${workspace} or **';
const TOO_WIDE = "this takes in more than the agent's own files";
const USERS_FILES = [
  '~/Documents/x',
  '~/.ssh/id_rsa',
  '~/.config/git/config',
  '~/.local/share/x/y',
  '${workspace}/src/x',
  '/etc/hosts',
];
const COMMON_PROGRAMS = ['bash', 'bun', 'deno', 'env', 'git', 'node', 'python', 'python3', 'sh'];

const pattern = checked(flawOf);
/** As in a policy, a final slash means everything below. */
const path = (flaw: (text: string) => string | undefined | false): z.ZodType<string> =>
  checked((text) => (splitRoot(text) ? (flawOf(text) ?? flaw(text)) : NO_ROOT)).transform((text) =>
    text.replace(/\/$/, '/**'),
  );
const paths = list(path(() => undefined));
/** Rules are lifted for these paths in every session, so they must not take in the user's own files. */
const ownPaths = list(
  path((text) => USERS_FILES.some((file) => matchGlob(text.replace(/\/$/, '/**'), file)) && TOO_WIDE),
);
const file = matching(/^(~|\$\{workspace\})\/[^*]+$/, 'write one file below ~ or ${workspace}');

/** A base name, or a path that does not depend on the session. */
function programFlaw(text: string): string | undefined {
  if (!/^([^/]+$|\/|\*\*\/)/.test(text)) return 'write a name, or a path from / or **/';
  const common = COMMON_PROGRAMS.find((name) => [name, `/usr/bin/${name}`].some((each) => matchGlob(text, each)));
  return common ? `this would take every ${common} for the agent. Name its script under "scripts"` : flawOf(text);
}
const programs = list(checked(programFlaw));
const variable = matching(/^[A-Za-z_]\w*$/, "write a variable's name");
const words = list(z.string().min(1));
const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);

const service = mapping({
  sockets: paths,
  ports: list(z.int().min(1).max(65535)),
  inboxes: paths,
  switchOff: z
    .strictObject({
      args: words,
      stillTries: z.boolean().default(false),
      variables: z.record(variable, list(scalar)).default({}),
    })
    .prefault({}),
  private: z
    .strictObject({
      when: words,
      folder: matching(/^~\/[^*]+$/, 'write a folder below ~'),
      variable,
      alsoSet: list(variable),
      apart: list(pattern),
      shared: words,
      beside: words,
      unlisted: paths,
      list: z.string(),
    })
    .optional(),
});

const cloudUse = mapping({
  variables: list(variable),
  files: list(file),
  holding: checked(regExpFlaw).optional(),
});

export const agentSchema = mapping({
  kind: z.literal('AgentKnoxAgent'),
  name: matching(/^(?!unknown$)[a-z][a-z0-9-]*$/, 'write lower-case letters, digits and dashes, and not "unknown"'),
  command: matching(/^[\w][\w.+-]*$/, 'write the name that a user types, with no folder'),
  recognise: mapping({ programs, scripts: programs, helpers: programs }).prefault({}),
  service: service.prefault({}),
  peers: paths,
  keyring: z.boolean().default(false),
  needsExitStatus: z.boolean().default(false),
  state: ownPaths,
  logins: ownPaths,
  hooks: paths,
  projectHooks: paths,
  choices: paths,
  settings: ownPaths,
  downloads: ownPaths,
  shellSnapshots: ownPaths,
  housekeeping: list(z.array(pattern).min(1).max(8)),
  variables: list(matching(VARIABLE_PATTERN, "write a variable's name, which may end with *")),
  firstOf: list(variable),
  anyVendor: z.boolean().default(false),
  endpoints: list(variable),
  hosts: list(
    checked((text) =>
      /^[a-z0-9.*,{}[\]-]+$/.test(text)
        ? flawOf(text)
        : 'write a host name alone, in lower case, with no scheme, port or path',
    ),
  ),
  clouds: z.partialRecord(z.enum(CLOUD_NAMES), cloudUse).default({}),
  tools: mapping({ read: words, write: words, network: words, exec: words, harmless: words }).prefault({}),
  transcript: z.enum(TRANSCRIPT_FORMATS).optional(),
});

export type AgentDefinition = z.output<typeof agentSchema>;
export type TranscriptFormat = (typeof TRANSCRIPT_FORMATS)[number];
