/**
 * Stops a quarantined session's writes to the files that it has open. BPF-LSM refuses each write. The fallback sees
 * one only afterwards, and no hook sees a store to a mapped file, so the children that could go on are frozen.
 */
import { constants, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import type { BpfObject } from '../../native/binding';
import { MEMBER, MEMBER_FLAG } from '../model/generated/bpf';
import type { SessionKey } from '../model/kernel';
import type { Backend } from '../model/verdict';
import { mapOf, word } from './bpf-map';
import { signalMembers } from './signals';

/** Shared memory that is no file of the user's. */
const MEMORY = /^(\/dev\/zero|\/memfd:|\/SYSV)/;

/** Returns the way to begin or end a session's quarantine. Asking for what is so already does nothing. */
export function openQuarantine(
  object: BpfObject,
  backend: Backend,
  dryRun: boolean,
): (session: SessionKey, wanted: boolean) => void {
  const quarantined = mapOf(object, 'quarantined');

  function mustFreeze(pid: number, member: Buffer): boolean {
    const isChild = (member.readUInt32LE(MEMBER.at.flags) & MEMBER_FLAG.CHILD) !== 0;
    return isChild && ((backend === 'fallback' && !isOwnMcpServer(pid)) || mapsFileForWriting(pid));
  }

  return (session, wanted) => {
    if ((quarantined.at(session.slot).readUInt32LE() === session.serial) === wanted) return;
    quarantined.set(session.slot, word(wanted ? session.serial : 0));
    // The kernel freezes writers too, so a release wakes every member.
    if (!wanted) signalMembers(object, session, 'SIGCONT');
    else if (!dryRun) signalMembers(object, session, 'SIGSTOP', mustFreeze);
  };
}

/**
 * Through `akctl mcp` the agent learns that it is in quarantine. Any process can claim to be that, so it is spared only
 * while it has no file open for writing.
 */
function isOwnMcpServer(pid: number): boolean {
  const writesFile = (link: string): boolean =>
    (lstatSync(link).mode & constants.S_IWUSR) !== 0 && statSync(link).isFile();
  try {
    const claims = /[/\0]akctl\0mcp\0/.test(readFileSync(`/proc/${pid}/cmdline`, 'latin1'));
    return claims && !readdirSync(`/proc/${pid}/fd`).some((fd) => writesFile(`/proc/${pid}/fd/${fd}`));
  } catch {
    return false;
  }
}

/** The flag `sh` marks a shared mapping that is writable, or can be made so. */
function mapsFileForWriting(pid: number): boolean {
  try {
    const mappings = readFileSync(`/proc/${pid}/smaps`, 'latin1').matchAll(
      /^\S+ ...s \S+ \S+ \d+ +(.*)$[^]*?^VmFlags:(.*)$/gm,
    );
    return [...mappings].some(
      ([, path = '', flags = '']) => flags.includes(' sh') && path.startsWith('/') && !MEMORY.test(path),
    );
  } catch {
    // It has exited.
    return false;
  }
}
