/** Who is calling, and what that lets them see and change. */
import { execFile } from 'node:child_process';
import type { Socket } from 'node:net';
import { LRUCache } from 'lru-cache';
import type { SessionView } from '../model/events';
import { findByPrefix } from '../model/id-prefix';
import { Refusal } from '../model/refusal';
import { isLoopback } from './address';
import { liveProcess } from './live-process';
import type { ControlPorts, Credentials, RuleSummary } from './ports';
import { farEnd, holdsSocket } from './tcp-owner';

export interface Caller {
  /** Absent for a caller that is not known to be on this host. */
  uid?: number;
  seesAll: boolean;
  /** It was in a session when it connected, and is told nothing here. It has the worker's socket. */
  inSession?: true;
  /** On the read-only socket. */
  readonly?: true;
  /** Present on the unix socket. `outside` tells whether the process is, right now, alive and in no session. */
  peer?: Credentials & { outside(): boolean };
}

/** The group whose members see every session. */
export const OVERSEERS = 'agentknox';

const MEMBER: Caller = { seesAll: false, inSession: true };

/** How long a user's groups are remembered, so that a burst of connections costs one look-up. */
const GROUPS_KEPT_MS = 2000;
const USERS_KEPT = 4096;

/** Asks `id`, so that groups from LDAP and the like count. A user that it does not know has none. */
function groupsOf(uid: number): Promise<string[]> {
  const options = { timeout: 5000, env: { PATH: '/usr/bin:/bin' } };
  return new Promise((resolve) =>
    execFile('id', ['-Gnz', String(uid)], options, (_, names) => resolve(names.split('\0'))),
  );
}

const knownGroups = new LRUCache<number, string[]>({ max: USERS_KEPT, ttl: GROUPS_KEPT_MS, fetchMethod: groupsOf });

async function localCaller(uid: number, group: string): Promise<Caller> {
  return { uid, seesAll: uid === 0 || (await knownGroups.forceFetch(uid).catch((): string[] => [])).includes(group) };
}

/**
 * A member that connects, hands the socket to a child and exits is in no session either. So `isSame` tells whether the
 * pid is still the process that connected. Ask it after membership, which an exit would clear.
 */
export function peerOf(socket: Socket, ports: ControlPorts): { credentials: Credentials; isSame(): boolean } {
  // Node has no public way to a socket's descriptor.
  const credentials = ports.peerCredentials((socket as Socket & { _handle: { fd: number } })._handle.fd);
  const started = liveProcess(credentials.pid)?.started;
  return { credentials, isSame: () => started !== undefined && liveProcess(credentials.pid)?.started === started };
}

export async function unixCaller(socket: Socket, ports: ControlPorts, group: string): Promise<Caller> {
  const { credentials, isSame } = peerOf(socket, ports);
  const outside = (): boolean => ports.sessionOf(credentials.pid) === undefined && isSame();
  const unseeing = ports.sessionOf(credentials.pid) ? MEMBER : { seesAll: false };
  const sight = outside() ? await localCaller(credentials.uid, group) : unseeing;
  return { ...sight, peer: { ...credentials, outside } };
}

/** For a connection without TLS. One from another host gets this far only where `insecure` is set. */
export async function plainTcpCaller(socket: Socket, group: string): Promise<Caller> {
  const { remoteAddress, localAddress } = socket;
  const far = await farEnd(socket);
  if (far) return localCaller(far.uid, group);
  const remote = [remoteAddress, localAddress].every((address) => address && !isLoopback(address));
  return { seesAll: remote };
}

async function isMembersConnection(socket: Socket, sessions: SessionView[]): Promise<boolean> {
  const far = await farEnd(socket);
  if (!far) return false;
  const members = sessions.flatMap((session) => session.members ?? []);
  return (await Promise.all(members.map((pid) => holdsSocket(pid, far)))).includes(true);
}

/** The kernel refuses the port to sessions. In a dry run it refuses nothing, so there the connection is traced. */
export async function tcpCaller(socket: Socket, ports: ControlPorts, group: string, tls: boolean): Promise<Caller> {
  if (ports.status().dry_run && (await isMembersConnection(socket, ports.sessions()))) return MEMBER;
  return tls ? { seesAll: true } : plainTcpCaller(socket, group);
}

/** For what every user may see: the rules, the charts and the daemon's status. */
export async function checkOutsider(identified: Promise<Caller>): Promise<void> {
  if ((await identified).inSession) {
    throw new Refusal('forbidden', 'a caller in an agent session has only the worker role: see `akctl mcp`');
  }
}

export function sees(caller: Caller, uid: number): boolean {
  return caller.seesAll || caller.uid === uid;
}

/** The rules in force, but for those from other users' own folders. */
export function rulesFor(caller: Caller, ports: ControlPorts): RuleSummary[] {
  return ports.rules().filter(({ uid }) => uid === undefined || sees(caller, uid));
}

/** The credentials of a caller who may ask for a change. Throws for any other. */
export function changer(caller: Caller): Credentials {
  if (caller.readonly) throw new Refusal('forbidden', 'this socket is read-only');
  if (!caller.peer) {
    throw new Refusal('forbidden', 'TCP is read-only. A change needs the unix socket: --addr unix:PATH');
  }
  const { outside, ...credentials } = caller.peer;
  if (!outside()) {
    throw new Refusal('forbidden', 'a change needs a caller that is running and in no agent session');
  }
  return credentials;
}

/** The one session that the caller sees whose id starts so. Another user's is the same as none. */
export function findSession(caller: Caller, sessions: SessionView[], prefix: string): SessionView {
  const visible = sessions.filter((session) => sees(caller, session.uid));
  return findByPrefix(visible, prefix, 'the session id is empty', '. `akctl sessions` lists them');
}
