/** The capture programs' maps and probes. */
import { closeSync } from 'node:fs';
import { type BpfObject, native } from '../../native/binding';
import { CAPTURE_SETTINGS, MEMBER, MEMBER_FLAG, WATCH } from '../model/generated/bpf';
import type { Kernel, SessionKey } from '../model/kernel';
import { type Convention, CONVENTIONS, type Probe } from '../model/probes';
import { mapOf } from './bpf-map';
import { hangUp } from './hang-up';

/** Attached by `watchTransfers`, and not with the hooks. */
export const TRANSFERS = 'on_transfer';

const PROBE_PROGRAMS = { call: 'on_tls_call', return: 'on_tls_return' };
const BPF_TRACE_UPROBE_MULTI = 48;
const READ_ON_RETURN: Convention[] = ['read', 'write', 'read_ex', 'write_ex', 'aead_open', 'ring_open'];

/** What a member is to its session. A `nested` one is a child that looks like an agent itself. */
export type Role = 'agent' | 'nested' | 'child';

export interface CaptureKernel {
  readonly ringFd: number;
  /** From now on an agent's TLS handshake waits, at most this long, until `markProbed`. */
  hold(limitMs: number): void;
  /** Whether pipes, sockets and new code are watched. That costs every system call on the host a little. */
  watchTransfers(wanted: boolean, by?: 'capture' | 'secrets'): void;
  /** Undefined unless the process is in that session. */
  roleOf(session: SessionKey, pid: number): Role | undefined;
  /** Sets all the probes on the file, for that process alone, or none. Returns their links. */
  attach(pid: number, path: string, probes: Probe[]): Promise<number[]>;
  detach(links: number[]): Promise<void>;
  /** Take the stamp before looking at the process's code. The mark lapses when the process gets more. */
  stampOf(pid: number): bigint;
  markProbed(pid: number, stamp: bigint): void;
  forget(pid: number): void;
  hangUp(pid: number, cookie: bigint): void;
}

/** Call before loading. Removing a link takes 0.1 s, so probes share one where the kernel lets them. */
export function prepareProbes(object: BpfObject): void {
  if (!native.linksProbesTogether()) return;
  for (const name of Object.values(PROBE_PROGRAMS)) object.setAttachType(name, BPF_TRACE_UPROBE_MULTI);
}

async function detach(links: number[]): Promise<void> {
  await Promise.all(links.map((link) => native.detachProbe(link)));
}

export function openCapture(object: BpfObject, roster: Pick<Kernel, 'sessionOf'>): CaptureKernel {
  const members = mapOf(object, 'members');
  const watches = mapOf(object, 'watches');
  const probed = mapOf(object, 'probed');
  const together = native.linksProbesTogether();
  const watchers = new Set<string>();
  let transfers: number | undefined;

  function roleOf({ serial }: SessionKey, pid: number): Role | undefined {
    if (roster.sessionOf(pid)?.serial !== serial) return undefined;
    const flags = members.get(pid)?.readUInt32LE(MEMBER.at.flags) ?? MEMBER_FLAG.CHILD;
    if (!(flags & MEMBER_FLAG.CHILD)) return 'agent';
    return flags & MEMBER_FLAG.NESTED ? 'nested' : 'child';
  }

  return {
    ringFd: object.mapFd('plaintext'),
    roleOf,
    hold(limitMs): void {
      const settings = Buffer.alloc(CAPTURE_SETTINGS.size);
      settings.writeBigUInt64LE(BigInt(limitMs) * 1_000_000n, CAPTURE_SETTINGS.at.hold_ns);
      settings.writeUInt32LE(process.pid, CAPTURE_SETTINGS.at.daemon);
      mapOf(object, 'capture_setup').set(0, settings);
    },
    watchTransfers(wanted, by = 'capture'): void {
      watchers[wanted ? 'add' : 'delete'](by);
      if (wanted) transfers ??= object.attach(TRANSFERS);
      if (watchers.size > 0 || transfers === undefined) return;
      closeSync(transfers);
      transfers = undefined;
    },
    async attach(pid, path, probes): Promise<number[]> {
      const place = (moment: keyof typeof PROBE_PROGRAMS, some: Probe[]): Promise<number[]> =>
        native.attachProbes({
          ...{ path, pid, together, onReturn: moment === 'return' },
          programFd: object.programFd(PROBE_PROGRAMS[moment]),
          offsets: some.map(({ offset }) => offset),
          cookies: some.map(({ convention }) => CONVENTIONS.indexOf(convention)),
        });
      const returning = probes.filter(({ convention }) => READ_ON_RETURN.includes(convention));
      const returns = returning.length ? await place('return', returning) : [];
      try {
        return [...returns, ...(await place('call', probes))];
      } catch (error) {
        await detach(returns);
        throw error;
      }
    },
    detach,
    stampOf: (pid) => watches.get(pid)?.readBigUInt64LE(WATCH.at.stamp) ?? 0n,
    markProbed: (pid, stamp) => probed.set(pid, new Uint8Array(BigUint64Array.of(stamp).buffer)),
    forget(pid): void {
      probed.delete(pid);
      watches.delete(pid);
    },
    hangUp,
  };
}
