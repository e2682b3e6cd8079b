/**
 * An agent may copy its own executable and run the copy, as Codex does for its server. A program that a session wrote
 * is otherwise a child, with no right to the agent's login. So the kernel stops such a process before its first
 * instruction, and it goes on as the agent only if every byte equals that of a program which the agent is running.
 */
import { type FileHandle, open } from 'node:fs/promises';
import type { Kernel, SessionKey } from '../model/kernel';

const PIECE_BYTES = 1024 * 1024;

export type CopyKernel = Pick<Kernel, 'agentProcesses' | 'resumeCopy'>;

async function haveSameBytes(one: FileHandle, other: FileHandle): Promise<boolean> {
  const [{ size }, { size: otherSize }] = await Promise.all([one.stat(), other.stat()]);
  if (size !== otherSize) return false;
  const [a, b] = [Buffer.alloc(PIECE_BYTES), Buffer.alloc(PIECE_BYTES)];
  for (let at = 0; at < size; at += PIECE_BYTES) {
    const length = Math.min(PIECE_BYTES, size - at);
    const reads = await Promise.all([one.read(a, 0, length, at), other.read(b, 0, length, at)]);
    if (reads.some(({ bytesRead }) => bytesRead !== length) || a.compare(b, 0, length, 0, length) !== 0) return false;
  }
  return true;
}

/** Nobody can write a file while it runs, so the answer holds for as long as `pid` lives. */
async function runSameProgram(pid: number, original: number): Promise<boolean> {
  const opened = await Promise.allSettled([pid, original].map((each) => open(`/proc/${each}/exe`)));
  const files = opened.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  try {
    return files[0] !== undefined && files[1] !== undefined && (await haveSameBytes(files[0], files[1]));
  } finally {
    await Promise.all(files.map((file) => file.close()));
  }
}

/** Lets the stopped process go on, whatever happens. */
export async function checkCopy(kernel: CopyKernel, session: SessionKey, pid: number): Promise<void> {
  let faithful = false;
  try {
    for (const original of kernel.agentProcesses(session)) {
      // The original may have gone on to run something else, even the copy, before its file was opened.
      faithful ||= (await runSameProgram(pid, original)) && kernel.agentProcesses(session).includes(original);
    }
  } finally {
    kernel.resumeCopy(session, pid, faithful);
  }
}
