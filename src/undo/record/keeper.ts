/**
 * The process that follows one user's workspace, with that user's rights. It scans whenever a folder stirs or a session
 * has something to report, and ends when the daemon lets go of it.
 */
import { watch } from 'node:fs';
import { become } from '../rights';
import { lockFile } from '../store/files';
import type { FromKeeper, KeeperSettings, ToKeeper } from './protocol';
import { Recorder, type Report } from './recorder';
import { Watchers } from './watchers';

/** After a scan it rests for this many times as long, within the bounds below, so that a busy build keeps the CPU. */
const REST_FACTOR = 3;
const SHORTEST_REST_MS = 10;
const LONGEST_REST_MS = 2000;
/** How often it looks while a file is open, and tries again after a failure. */
const POLL_MS = 1000;
const MOST_UNKEPT = 1000;

const settings = JSON.parse(process.argv[2]!) as KeeperSettings;
become(settings.user);

const send = (message: FromKeeper): void => void process.send?.(message, undefined, undefined, () => {});
const watchers = new Watchers(() => updateSoon());
let recorder: Recorder | undefined;
let work: Promise<unknown> = Promise.resolve();
let onReports: (reports: Report[]) => void = () => {};
/** The sessions that the daemon last reported on. */
let live: string[] = [];
let restUntilMs = 0;
let due: { atMs: number; timer: NodeJS.Timeout } | undefined;
let toldUnkept = '';

function collect(): Promise<Report[]> {
  send({ type: 'collect' });
  return new Promise((resolve) => (onReports = resolve));
}

function openRecorder(): Recorder {
  const opened = Recorder.takeAny({ ...settings, collect, watchers });
  try {
    // A reader touches this file, and waits until the journal says that it is up to date.
    watch(lockFile(settings.store, opened.number), () => inTurn((each) => each.catchUp())).unref();
  } catch (error) {
    send({ type: 'trouble', error: (error as Error).message });
  }
  return opened;
}

function tellUnkept(from: Recorder): void {
  const unkept = from.leftOut().filter(({ why }) => why !== 'rebuildable');
  const message = { type: 'unkept', unkept: unkept.slice(0, MOST_UNKEPT) } as const;
  if (JSON.stringify(message) !== toldUnkept) send(message);
  toldUnkept = JSON.stringify(message);
}

/** Runs the task after those before it. `onDone` gets its error, if it had one. */
function inTurn(task: (recorder: Recorder) => Promise<unknown> | void, onDone?: (error?: string) => void): void {
  work = work.then(async () => {
    try {
      await task((recorder ??= openRecorder()));
      tellUnkept(recorder);
      onDone?.();
      if (recorder.isExpecting) updateSoon(POLL_MS);
    } catch (error) {
      const { message } = error as Error;
      if (onDone) onDone(message);
      else send({ type: 'trouble', error: message });
      if (recorder?.followed.length) updateSoon(5 * POLL_MS);
    }
  });
}

async function update(from: Recorder): Promise<void> {
  due = undefined;
  if (from.followed.length === 0) return;
  const startedMs = Date.now();
  await from.update();
  const restMs = Math.min(Math.max(REST_FACTOR * (Date.now() - startedMs), SHORTEST_REST_MS), LONGEST_REST_MS);
  restUntilMs = Date.now() + restMs;
}

function updateSoon(delayMs = 0): void {
  const atMs = Math.max(Date.now() + delayMs, restUntilMs);
  if (due && due.atMs <= atMs) return;
  clearTimeout(due?.timer);
  due = { atMs, timer: setTimeout(() => inTurn(update), atMs - Date.now()) };
}

/** Ends the journals of sessions whose daemon or keeper died, and sets the watches. */
async function afterBeginning(from: Recorder): Promise<void> {
  const abandoned = from.followed.filter((id) => !live.includes(id));
  if (abandoned.length > 0) await from.end(abandoned);
  from.watch();
  updateSoon();
}

async function afterEnding(from: Recorder): Promise<void> {
  if (from.followed.length > 0) return;
  watchers.clear();
  await from.trim();
}

process.on('message', (message: ToKeeper) => {
  if (message.type === 'stir') return updateSoon();
  if (message.type === 'reports') {
    live = message.reports.map(({ session }) => session);
    return onReports(message.reports);
  }
  const { type: order, session } = message;
  const onDone = (error?: string): void => send({ type: 'done', order, session, error });
  inTurn((each) => (order === 'begin' ? each.begin(session) : each.end([session])), onDone);
  inTurn(order === 'begin' ? afterBeginning : afterEnding);
});

// Whatever is half written is rolled back.
process.on('disconnect', () => process.exit());
