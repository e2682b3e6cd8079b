/** Exact actions: reading one from an event or from a caller, and putting one in words. */
import { isIP } from 'node:net';
import { z } from 'zod';
import { ASKED_OPS, canonicalJson, destinationOf, type ExactAction } from '../model/approval';
import type { SyscallEvent } from '../model/events';
import { Refusal } from '../model/refusal';
import { describeSecret } from '../model/secrets';

/** The most that the kernel reports of a command line. A tool's input has the same room. */
const TEXT_LIMIT = 8190;

const text = z.string().max(4096);
const path = text.startsWith('/', 'a path must be absolute');

function fitsOp({ op, resource }: ExactAction): boolean {
  if (op === 'connect' && /^unix:[/@]/.test(resource)) return true;
  if (op === 'connect' || op === 'listen') return isIP(destinationOf(resource)?.address ?? '') !== 0;
  return ['resolve', 'tool', 'mcp'].includes(op) || resource.startsWith('/');
}

export const actionSchema: z.ZodType<ExactAction> = z
  .strictObject({
    op: z.enum(ASKED_OPS),
    resource: text.min(1),
    other_path: path.optional(),
    renames: z.literal(true).optional(),
    also_reads: z.literal(true).optional(),
    argv: z.array(z.string().regex(/^[^\0]*$/, 'an argument cannot hold a zero byte')).optional(),
    cwd: path.optional(),
    uid: z.int().min(0).max(0xffffffff).optional(),
    input: z.record(z.string(), z.unknown()).optional(),
    descriptor: z.hex().length(64).optional(),
  })
  .refine(
    fitsOp,
    'the resource must be an absolute path; or for connect, ADDRESS:PORT or unix:PATH; or for listen, ADDRESS:PORT',
  )
  .refine(
    ({ op, argv, cwd, other_path }) => (op === 'exec' ? argv && cwd && !other_path : !argv && !cwd),
    'exec needs argv and cwd, and no other op takes them',
  )
  .refine(
    ({ argv = [], input }) => Buffer.byteLength(input ? canonicalJson(input) : argv.join(' ')) < TEXT_LIMIT,
    `the arguments are past the limit of ${TEXT_LIMIT} bytes`,
  );

/** Parses what a caller sent. Throws an error that names the first fault. */
export function checked<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  const [issue] = error?.issues ?? [];
  if (!issue) return data as T;
  throw new Refusal('invalid', [issue.path.join('.'), issue.message].filter(Boolean).join(': '));
}

/** Whether the daemon counts the action's uses, and not the kernel. */
export function isSaid({ op }: ExactAction): boolean {
  return op === 'tool' || op === 'mcp' || op === 'expose';
}

/** Cuts argv[0] to its base name, as the kernel's fingerprint does. */
export function normalized(action: ExactAction): ExactAction {
  const [name, ...rest] = action.argv ?? [];
  return name === undefined ? action : { ...action, argv: [name.slice(name.lastIndexOf('/') + 1), ...rest] };
}

/** Undefined if the event cannot show the operation exactly: it is too long, or its bytes are not UTF-8. */
export function actionIn(event: SyscallEvent): ExactAction | undefined {
  const { operation: op, resource, other_path, also_reads, cwd, uid, notes = [] } = event;
  const argv = op === 'exec' ? (event.argv ?? []) : undefined;
  const renames = notes.includes('renames') || undefined;
  const { data } = actionSchema.safeParse({ op, resource, other_path, renames, also_reads, argv, cwd, uid });
  return data && !notes.includes('inexact') && !JSON.stringify(data).includes('\ufffd') ? normalized(data) : undefined;
}

/** JSON, with whatever would be invisible or would reorder the line written as an escape. */
function visibleJson(value: unknown): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/(?! )[\p{C}\p{Z}]/gu, (character) => character.split('').map(escape).join(''));
}

function quoted(word: string): string {
  return /^[\w@%+=:,./~^[\]-]+$/.test(word) ? word : visibleJson(word);
}

/** One line that shows all of the action, and in which no argument can pass for another. */
export function summaryOf(action: ExactAction, sessionUid: number): string {
  const { op, resource, other_path, renames, also_reads, argv, cwd = '', uid = sessionUid, input } = action;
  const [subject, other] = [quoted(resource), other_path && quoted(other_path)];
  const as = uid === sessionUid ? '' : ` as uid ${uid}`;
  if (argv) return `exec ${argv.map(quoted).join(' ')} (${subject}, in ${quoted(cwd)})${as}`;
  if (op === 'expose')
    return `show the model ${describeSecret({
      file: subject,
      key: [input?.keys]
        .flat()
        .map((key) => quoted(String(key)))
        .join(', '),
    })}`;
  if (input) return `${op} ${subject} ${visibleJson(input)}`;
  if (renames) return op === 'write' ? `rename ${other} to ${subject}${as}` : `rename ${subject} to ${other}${as}`;
  return `${also_reads ? 'read and write' : op} ${subject}${other ? ` (a link to ${other})` : ''}${as}`;
}
