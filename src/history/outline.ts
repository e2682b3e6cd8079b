/** What a list of sessions says of each beyond its state: the command that it ran, and how that ended. */
import type { SyscallEvent } from '../model/events';
import type { RecordedSession } from '../model/history';
import { commandLine } from '../model/wording';
import type { SessionLog } from './log-index';
import { type Entry, readRecords } from './segment';

const COMMAND_LIMIT = 512;

type Outline = Pick<RecordedSession, 'command' | 'exit'>;

/** Every page asks for the list again at each change, so each of these records is read once. */
const read = new WeakMap<Entry, Outline>();

async function partIn(entry: Entry | undefined): Promise<Outline> {
  if (!entry) return {};
  if (!read.has(entry)) {
    const event = (await readRecords([entry]))[0]?.data as SyscallEvent | undefined;
    if (event?.operation === 'exit') read.set(entry, { exit: event.ret_val });
    else read.set(entry, event?.argv ? { command: commandLine(event.argv).slice(0, COMMAND_LIMIT) } : {});
  }
  return read.get(entry) ?? {};
}

export async function outlineOf({ view, shares }: SessionLog): Promise<Outline> {
  const isRoots = (operation: string) => (entry: Entry) =>
    entry.kind === 'syscall' && entry.detail === operation && entry.pid === view.root_pid;
  const inOrder = (found: (Entry | undefined)[]): Entry[] =>
    found.filter((entry) => entry !== undefined).sort((a, b) => a.order - b.order);
  const exec = inOrder(shares.map(({ entries }) => entries.find(isRoots('exec'))))[0];
  const exits = view.state === 'ended' ? shares.map(({ entries }) => entries.findLast(isRoots('exit'))) : [];
  return { ...(await partIn(exec)), ...(await partIn(inOrder(exits).at(-1))) };
}
