/** Finds a session among the stores, with no daemon, and opens it with its user's rights. */
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { DEFAULT_STATE_DIR } from '../../control/address';
import { findByPrefix } from '../../model/id-prefix';
import { orUndefined } from '../../model/or-undefined';
import { findAccount } from '../../sensors/accounts';
import { isWithin } from '../../undo/paths';
import { SessionHistory } from '../../undo/restore/session-history';
import { actingAs, type User } from '../../undo/rights';
import { type KeptSession, sessionsIn } from '../../undo/store/catalog';
import { userFolders } from '../../undo/store/places';
import { printProblem } from '../output';

export interface KeptOptions {
  stateDir?: string;
  addr?: string;
  json?: boolean;
}

export interface Found {
  /** Absolute. Undefined if none was named. */
  paths?: string[];
  /** Each call reads the session's record afresh. */
  use<T>(work: (history: SessionHistory) => T | Promise<T>): Promise<T>;
}

type Owned = KeptSession & { user: User };

const ID_PREFIX = /^[0-9a-f]{8}(-[0-9a-f-]*)?$/i;

function stateDirsOf({ stateDir, addr }: KeptOptions): string[] {
  if (stateDir !== undefined) {
    if (addr !== undefined) throw new Error('--state-dir cannot go with --addr');
    if (!existsSync(stateDir)) throw new Error(`--state-dir: ${stateDir} is not there, or is closed to you`);
    return [resolve(stateDir)];
  }
  if (addr !== undefined && !addr.startsWith('unix:')) {
    throw new Error("undo reads this host's own files, so --addr can only be a daemon's socket, unix:PATH");
  }
  const socket = addr?.slice('unix:'.length) ?? process.env.AGENTKNOX_SOCKETPATH;
  return [socket && dirname(socket), process.env.AGENTKNOX_STATEDIR, DEFAULT_STATE_DIR].flatMap((dir) => dir || []);
}

/** The caller's own. For root, everybody's. */
async function keptSessions(options: KeptOptions): Promise<Owned[]> {
  const caller = process.getuid?.();
  const sessions: Owned[] = [];
  for (const { uid, folder } of userFolders(stateDirsOf(options), options.stateDir === undefined)) {
    if (caller !== 0 && caller !== uid) continue;
    const user = { uid, gids: (caller !== uid && (await findAccount(uid))?.gids) || [] };
    const onFault = (store: string, error: Error): void => printProblem(`cannot read ${store}: ${error.message}`);
    sessions.push(...(await actingAs(user, () => sessionsIn(folder, onFault))).map((each) => ({ ...each, user })));
  }
  return sessions;
}

/** The folder that the command is typed in may be one that the session removed. */
function here(): string {
  return orUndefined(() => process.cwd()) ?? process.env.PWD ?? '/';
}

/** Links above the last name are resolved, as far as the path exists. */
function absolute(typed: string): string {
  const real = (path: string): string =>
    orUndefined(() => realpathSync(path)) ?? join(real(dirname(path)), basename(path));
  const path = resolve(here(), typed);
  return typed.startsWith('/') ? join(real(dirname(path)), basename(path)) : path;
}

function latestHere(sessions: Owned[]): Owned {
  const [nearest] = sessions
    .flatMap((session) => session.workspaces.map((workspace) => ({ session, ...workspace })))
    .filter(({ path }) => isWithin(here(), path))
    .sort((a, b) => b.path.length - a.path.length || b.startedMs - a.startedMs);
  if (nearest) return nearest.session;
  throw new Error(
    'nothing is kept of any session in this workspace. Give an id, or go to the folder where the agent ran',
  );
}

/** `first` is a session's id if it is the start of one, or looks like one and is no file. Otherwise it is a path. */
export async function findKept(first: string | undefined, rest: string[], options: KeptOptions): Promise<Found> {
  const sessions = await keptSessions(options);
  const fits = (word: string): boolean => ID_PREFIX.test(word) || sessions.some(({ id }) => id.startsWith(word));
  const id = first !== undefined && fits(first) && !existsSync(first) ? first : undefined;
  const ifNone = ' is kept for undo. It may be too old, or have had no workspace, or have run with --state-dir';
  const session =
    id === undefined ? latestHere(sessions) : findByPrefix(sessions, id, 'the session id is empty', ifNone);
  const typed = id === undefined && first !== undefined ? [first, ...rest] : rest;
  if (typed.includes('')) throw new Error('a path is empty');
  return {
    paths: typed.length > 0 ? typed.map(absolute) : undefined,
    use: (work) => actingAs(session.user, () => SessionHistory.use(session.stores, session.id, work)),
  };
}
