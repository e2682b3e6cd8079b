/** The kernel's record of sessions and their members. */
import { closeSync, readFileSync } from 'node:fs';
import { catalog } from '../agents/catalog';
import { type BpfObject, native } from '../../native/binding';
import type { Adoption, Kernel, KernelSession, SessionKey } from '../model/kernel';
import { MARKERS } from '../model/operation';
import {
  ADOPTION,
  COUNTERS,
  LIMIT,
  MEMBER,
  MEMBER_FLAG,
  SESSION,
  SESSION_KEY,
  SESSION_NOTE,
} from '../model/generated/bpf';
import { maskOf, readIdentity } from '../model/wire';
import { mapOf } from './bpf-map';
import { isInCgroup } from './cgroups';
import { signalMembers } from './signals';

type Roster = Pick<
  Kernel,
  | 'adopt'
  | 'agentProcesses'
  | 'resumeCopy'
  | 'sessions'
  | 'session'
  | 'sessionOf'
  | 'members'
  | 'census'
  | 'sweep'
  | 'untaint'
  | 'vouch'
  | 'mark'
>;

export function openRoster(object: BpfObject, isKilled: (session: SessionKey) => boolean, scope?: string): Roster {
  const sessions = mapOf(object, 'sessions');
  const members = mapOf(object, 'members');

  function sessionAt(slot: number, entry: Buffer = sessions.at(slot)): KernelSession | undefined {
    const key = { slot, serial: entry.readUInt32LE(SESSION.at.serial) };
    if (!key.serial || !entry.readUInt32LE(SESSION.at.processes)) return undefined;
    const killed = entry.readUInt32LE(SESSION.at.killed) !== 0 || isKilled(key);
    const taint = entry.readUInt32LE(SESSION.at.taint);
    return readIdentity(entry.subarray(SESSION.at.identity), key, taint, killed, catalog().numbers);
  }

  function session(key: SessionKey): KernelSession | undefined {
    const found = sessionAt(key.slot);
    return found?.serial === key.serial ? found : undefined;
  }

  function allSessions(): KernelSession[] {
    if (mapOf(object, 'counters').at(0).readUInt32LE(COUNTERS.at.processes) === 0) return [];
    const slots = sessions.entries().slice(0, LIMIT.SESSION_SLOTS);
    return slots.flatMap(({ value }, slot) => sessionAt(slot, value) ?? []);
  }

  function sessionOf(pid: number): SessionKey | undefined {
    const member = members.get(pid);
    return member && { slot: member.readUInt32LE(MEMBER.at.slot), serial: member.readUInt32LE(MEMBER.at.serial) };
  }

  function census(): Map<number, number[]> {
    const pids = new Map<number, number[]>();
    for (const { key, value } of members.entries()) {
      const serial = value.readUInt32LE(MEMBER.at.serial);
      if (!pids.get(serial)?.push(key.readUInt32LE())) pids.set(serial, [key.readUInt32LE()]);
    }
    return pids;
  }

  const membersOf = ({ serial }: SessionKey): number[] => census().get(serial) ?? [];

  function adopt({ pid, agent, launcher, taint }: Adoption): KernelSession {
    if (scope && !isInCgroup(pid, scope)) throw new Error(`process ${pid} is outside the daemon's scope, ${scope}`);
    if (sessionOf(pid)) throw new Error(`process ${pid} is in a session already`);
    const requests = mapOf(object, 'adoption');
    let request: Buffer = Buffer.alloc(ADOPTION.size);
    request.writeUInt32LE(pid, ADOPTION.at.pid);
    request.writeUInt32LE(Math.max(catalog().numbers.indexOf(agent), 0), ADOPTION.at.agent);
    request.writeUInt32LE(launcher ? MEMBER_FLAG.LAUNCHER | MEMBER_FLAG.LAUNCHED : 0, ADOPTION.at.flags);
    request.writeUInt32LE(maskOf(taint ?? []), ADOPTION.at.taint);
    const link = object.attach('adopt');
    try {
      do {
        request.writeUInt32LE(0, ADOPTION.at.joined);
        requests.set(0, request);
        runIterator(link);
        request = requests.at(0);
        if (request.readUInt32LE(ADOPTION.at.guard)) {
          throw new Error('the limit of live sessions (the maxSessions setting), or of processes in all, is reached');
        }
      } while (request.readUInt32LE(ADOPTION.at.joined));
    } finally {
      closeSync(link);
    }
    const adopted = session({
      slot: request.readUInt32LE(ADOPTION.at.slot),
      serial: request.readUInt32LE(ADOPTION.at.serial),
    });
    if (!adopted) throw new Error(`process ${pid} has exited`);
    return adopted;
  }

  function note(program: string, { slot, serial }: SessionKey, value = 0): void {
    const context = Buffer.alloc(SESSION_NOTE.size);
    context.writeUInt32LE(slot, SESSION_KEY.at.slot);
    context.writeUInt32LE(serial, SESSION_KEY.at.serial);
    context.writeUInt32LE(value, SESSION_NOTE.at.value);
    native.run(object.programFd(program), context);
  }

  function resumeCopy(key: SessionKey, pid: number, faithful: boolean): void {
    if (faithful) note('accept_copy', key, pid);
    if (sessionOf(pid)?.serial === key.serial) process.kill(pid, 'SIGCONT');
  }

  function runsAgent(pid: number): boolean {
    const flags = members.get(pid)?.readUInt32LE(MEMBER.at.flags);
    return flags !== undefined && (flags & (MEMBER_FLAG.CHILD | MEMBER_FLAG.LAUNCHER | MEMBER_FLAG.INTERPRETER)) === 0;
  }

  return {
    resumeCopy,
    agentProcesses: (key) => membersOf(key).filter(runsAgent),
    adopt,
    session,
    sessionOf,
    sweep: (key) => signalMembers(object, key, 'SIGKILL'),
    census,
    members: membersOf,
    sessions: allSessions,
    untaint: (key) => note('untaint', key),
    vouch: (key, reads) => note('vouch', key, reads),
    mark: (key, marker) => note('leave_marker', key, MARKERS.indexOf(marker)),
  };
}

function runIterator(link: number): void {
  const iterator = native.openIterator(link);
  try {
    readFileSync(iterator);
  } finally {
    closeSync(iterator);
  }
}
