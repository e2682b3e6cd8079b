/** Pinned maps and links, which keep enforcing with no daemon: `<stateDir>/pins/layout-<n>/{maps,links-<id>}`. */
import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, mkdirSync, readdirSync, rmdirSync, rmSync, statfsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type BpfObject, native } from '../../native/binding';
import { LIMIT } from '../model/generated/bpf';
import { CHAIN_WHOLE, setPinnedChainsWhole } from './chains';
import { destroyPinnedCutSockets, pinJudge } from './cut-sockets';
import { whileAlone } from './detach-lock';

const BPF_FS_MAGIC = 0xcafe4a11;
const OWN_LAYOUT = `layout-${LIMIT.LAYOUT}`;
/** Working memory, which each set of programs has to itself. */
const UNPINNED = [
  'scratches',
  'canary',
  'adoption',
  'capture_setup',
  'watches',
  'probed',
  'gaps',
  'tls_calls',
  'traffic',
  'words',
  'pending_reasons',
  'reasons',
  'unattended',
  'attended',
  'hold_orders',
  'refusals',
  'status_writers',
  'between_calls',
  'relays',
  CHAIN_WHOLE,
];

export const pinnedMaps = (object: BpfObject): string[] => object.maps().filter((name) => !UNPINNED.includes(name));

const pinsIn = (stateDir: string): string => join(stateDir, 'pins');
const isMounted = (pins: string): boolean => existsSync(pins) && statfsSync(pins).type === BPF_FS_MAGIC;

function entriesOf(directory: string, prefix: string): string[] {
  const names = readdirSync(directory).filter((name) => name.startsWith(prefix));
  return names.map((name) => join(directory, name));
}

function otherLayouts(stateDir: string): string[] {
  return entriesOf(pinsIn(stateDir), 'layout-').filter((path) => basename(path) !== OWN_LAYOUT);
}

/** Has the object reuse the maps of an earlier daemon with the same layout, or pin its own. Call before loading. */
export function pinMaps(object: BpfObject, stateDir: string): void {
  const pins = pinsIn(stateDir);
  mkdirSync(pins, { recursive: true, mode: 0o700 });
  if (!isMounted(pins)) native.mountBpffs(pins);
  const maps = join(pins, OWN_LAYOUT, 'maps');
  mkdirSync(maps, { recursive: true });
  for (const name of pinnedMaps(object)) object.setPinPath(name, join(maps, name));
}

/** Whether some daemon has left programs attached. */
export function holdsLinks(stateDir: string): boolean {
  const pins = pinsIn(stateDir);
  return isMounted(pins) && entriesOf(pins, 'layout-').some((layout) => entriesOf(layout, 'links-').length > 0);
}

/** Runs `attach`, whose programs will come before those that earlier daemons left. */
export function attachInFront<Result>(stateDir: string, attach: () => Result): Result {
  const earlier = entriesOf(pinsIn(stateDir), 'layout-').flatMap((layout) => entriesOf(layout, 'links-'));
  for (const directory of earlier) setPinnedChainsWhole(directory, false);
  try {
    return attach();
  } catch (error) {
    // Of several sets, it is not known which runs first.
    if (earlier.length === 1) setPinnedChainsWhole(earlier[0]!, true);
    throw error;
  }
}

/** Pins the new links and only then drops an earlier daemon's, so that no hook is ever unwatched. */
export async function takeOverLinks(object: BpfObject, stateDir: string, links: Map<string, number>): Promise<void> {
  const layout = join(pinsIn(stateDir), OWN_LAYOUT);
  const earlier = entriesOf(layout, 'links-');
  const own = join(layout, `links-${randomUUID()}`);
  mkdirSync(own);
  for (const [name, link] of links) native.pin(link, join(own, name));
  pinJudge(object, layout);
  for (const directory of earlier) await dropLinks(directory);
}

/**
 * A removed pin lets go of its link after an RCU grace period, in the background. Holding the links open makes closing
 * them wait for the detach, but for those that are closed within that period.
 */
async function dropLinks(directory: string): Promise<void> {
  setPinnedChainsWhole(directory, false);
  const links = entriesOf(directory, '').map((path) => native.openPin(path));
  rmSync(directory, { recursive: true });
  await whileAlone(() => links.forEach((link) => closeSync(link)));
}

async function dropLayout(layout: string): Promise<void> {
  await destroyPinnedCutSockets(layout);
  for (const directory of entriesOf(layout, 'links-')) await dropLinks(directory);
  rmSync(layout, { recursive: true });
}

/** The `members` maps of other layouts, by pid. Only the fields that every layout keeps may be read. */
export function earlierMembers(stateDir: string): Map<number, Buffer> {
  const members = new Map<number, Buffer>();
  for (const path of otherLayouts(stateDir).map((layout) => join(layout, 'maps', 'members'))) {
    if (!existsSync(path)) continue;
    const map = native.openPin(path);
    for (const { key, value } of native.entries(map)) members.set(key.readUInt32LE(), value);
    closeSync(map);
  }
  return members;
}

export async function dropOtherLayouts(stateDir: string): Promise<void> {
  for (const layout of otherLayouts(stateDir)) await dropLayout(layout);
}

/** Removes every pin, and the file system that held them. */
export async function removePins(stateDir: string): Promise<void> {
  const pins = pinsIn(stateDir);
  if (isMounted(pins)) {
    for (const layout of entriesOf(pins, 'layout-')) await dropLayout(layout);
    native.unmount(pins);
  }
  if (existsSync(pins)) rmdirSync(pins);
}
