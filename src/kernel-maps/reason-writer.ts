/** Keeps a reason writer running, which writes to a refused command's standard error. See native/gate/reason_writer.c. */
import { type ChildProcess, spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { LRUCache } from 'lru-cache';
import type { BpfObject } from '../../native/binding';
import { catalog } from '../agents/catalog';
import { REASON_KEY, REASON_TEXT } from '../model/generated/bpf';
import { GUARDS, type Guard, type SessionKey } from '../model/kernel';
import { packagePath } from '../model/package-path';
import { printable } from '../model/printable';
import { RULE_SLOTS } from '../model/tables';
import { mapOf, word } from './bpf-map';

/** Attached by the reason writer, and not with the hooks. */
export const REFUSED = 'on_refused';

const RETRY_MS = 1000;
/** The map of reasons has room for this many beside two generations of rules. */
const KEY_LISTS = 1000;

/** What to say for each rule, by its number, and for each guard. A text must be shorter than a `REASON_TEXT`. */
export interface Reasons {
  rules: (string | undefined)[];
  guards: Record<Guard, string>;
}

export interface ReasonWriter {
  /** The reason writer and its parent. */
  pids(): number[];
  start(): void;
  /** Adds a generation's texts, and keeps only those of the one before it. */
  learn(generation: number, reasons: Reasons): void;
  /** Keeps the line that names a file's keys. Returns the number by which the file's mark refers to it. */
  listKeys(keys: string): number;
  /** Turns the reasons on or off. While they are on, every system call on the host costs a little more. */
  watch(wanted: boolean): void;
  /** From now on, this session is not told that an approval is pending. */
  markUnattended(session: SessionKey): void;
  close(): Promise<void>;
}

export interface ReasonWriterEvents {
  /** A writer has started, so `pids` has changed. */
  onStarted(): void;
  /** The writer has died. A new one starts a second later. */
  onLost(cause: string): void;
}

function keyOf(generation: number, rule: number, list = 0): Buffer {
  const key = Buffer.alloc(REASON_KEY.size);
  key.writeUInt32LE(generation, REASON_KEY.at.generation);
  key.writeUInt16LE(rule, REASON_KEY.at.rule);
  key.writeUInt16LE(list << 1, REASON_KEY.at.asks);
  return key;
}

function textOf(reason: string): Buffer {
  const value = Buffer.alloc(REASON_TEXT.size);
  value.write(reason, 0, REASON_TEXT.size - 1);
  return value;
}

export function openReasonWriter(object: BpfObject, { onStarted, onLost }: ReasonWriterEvents): ReasonWriter {
  const reasons = mapOf(object, 'reasons');
  const lists = new LRUCache<string, number>({ max: KEY_LISTS });
  let child: ChildProcess | undefined;
  let pids: number[] = [];
  let gone: Promise<unknown> = Promise.resolve();
  let retry: NodeJS.Timeout | undefined;
  let watching = false;
  let closing = false;

  function offerExitStatuses(writer: number): void {
    const { agents, numbers } = catalog();
    for (const { name } of agents.filter((agent) => agent.needsExitStatus))
      mapOf(object, 'status_writers').set(numbers.indexOf(name), word(writer));
  }

  function start(): void {
    const started = spawn(packagePath('build', 'gate'), ['tell'], {
      detached: true,
      env: {},
      stdio: ['pipe', 'pipe', 'pipe', object.programFd(REFUSED), object.mapFd('refusals'), reasons.fd],
    });
    child = started.on('error', (error) => onLost(error.message));
    started.stdin?.on('error', () => undefined).write(Uint8Array.of(Number(watching)));
    started.stdout?.once('data', (line: Buffer) => {
      pids = [started.pid ?? 0, Number(line.toString())];
      if (closing) return;
      offerExitStatuses(Number(line.toString()));
      onStarted();
    });
    gone = Promise.resolve(started.stderr && text(started.stderr)).then((complaint) => {
      pids = [];
      if (closing) return;
      onLost(complaint?.trim() || 'it was killed, or stalled');
      retry = setTimeout(start, RETRY_MS);
    });
  }

  return {
    pids: () => pids,
    start,
    learn(generation, { rules, guards }): void {
      for (const { key } of reasons.entries())
        if (key.readUInt32LE(REASON_KEY.at.generation) !== generation - 1 && !key.readUInt16LE(REASON_KEY.at.asks))
          reasons.delete(key);
      const ofGuards = GUARDS.map((guard, index) => [RULE_SLOTS + 1 + index, guards[guard]] as const);
      for (const [number, reason] of [...rules.entries(), ...ofGuards]) {
        if (reason !== undefined) reasons.set(keyOf(generation, number), textOf(reason));
      }
    },
    listKeys(keys): number {
      const shown = printable(keys);
      const room = REASON_TEXT.size - 64;
      const list = lists.get(keys) ?? (lists.size < KEY_LISTS ? lists.size + 1 : lists.pop()!);
      lists.set(keys, list);
      const line = `agentknox: its keys are: ${shown.length > room ? `${shown.slice(0, room)}...` : shown}\n`;
      reasons.set(keyOf(0, 0, list), textOf(line));
      return list;
    },
    watch(wanted): void {
      if (wanted !== watching) child?.stdin?.write(Uint8Array.of(Number(wanted)));
      watching = wanted;
    },
    markUnattended: ({ serial }) => mapOf(object, 'unattended').set(serial, Uint8Array.of(1)),
    async close(): Promise<void> {
      closing = true;
      clearTimeout(retry);
      child?.stdin?.end();
      await gone;
    },
  };
}
