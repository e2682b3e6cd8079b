import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { type BpfObject, native } from '../../native/binding';
import { MEMBER } from '../model/generated/bpf';
import type { SessionKey } from '../model/kernel';
import { mapOf } from './bpf-map';

/** Signals each member that `picks` accepts, once, and looks again until none has been born meanwhile. */
export function signalMembers(
  object: BpfObject,
  { serial }: SessionKey,
  signal: 'SIGKILL' | 'SIGSTOP' | 'SIGCONT',
  picks: (pid: number, member: Buffer) => boolean = () => true,
): void {
  const members = mapOf(object, 'members');
  const belongs = (member?: Buffer): boolean => member?.readUInt32LE(MEMBER.at.serial) === serial;
  const seen = new Set<number>();
  for (let again = true; again;) {
    again = false;
    for (const { key, value } of members.entries()) {
      const pid = key.readUInt32LE();
      if (!belongs(value) || seen.has(pid)) continue;
      seen.add(pid);
      if (!picks(pid, value)) continue;
      // A process that is woken may fork for ever, and its children need no waking.
      again = signal !== 'SIGCONT';
      // A pidfd holds on to one process, so asking again after opening it rules out a reused id.
      const process = native.openProcess(pid);
      if (process === undefined) continue;
      if (belongs(members.get(pid))) native.signalProcess(process, constants.signals[signal]);
      closeSync(process);
    }
  }
}
