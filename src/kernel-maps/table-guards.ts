/** Writes each session's denied tables, and the words by which the kernel reads a query. */
import type { BpfObject } from '../../native/binding';
import { GUARD_LIMIT, TABLE_GUARD } from '../model/generated/bpf';
import type { SessionKey } from '../model/kernel';
import { QUERY_WORDS } from '../model/query-words';
import { mapOf, word } from './bpf-map';

export interface TableGuards {
  write(session: SessionKey, generation: number, guard: Uint8Array | undefined): void;
  release(session: SessionKey): void;
}

function hashOf(text: string): Uint8Array {
  const hash = Buffer.from(text).reduce((sum, byte) => sum * BigInt(GUARD_LIMIT.WORD_FACTOR) + BigInt(byte), 0n);
  return new Uint8Array(BigUint64Array.of(hash).buffer);
}

export function openTableGuards(object: BpfObject, living: Set<number>): TableGuards {
  const guards = mapOf(object, 'table_guards');
  const words = mapOf(object, 'words');
  const newest = new Map<number, number>();
  for (const [kind, list] of Object.values(QUERY_WORDS).entries()) {
    for (const text of list.match(/\S+/g) ?? []) words.set(hashOf(text), word(kind));
  }
  for (const { key } of guards.entries()) if (!living.has(key.readUInt32LE())) guards.delete(key);

  return {
    write({ serial }, generation, guard): void {
      if (generation < (newest.get(serial) ?? 0)) return;
      newest.set(serial, generation);
      if (!guard) return guards.delete(serial);
      const entry = Buffer.from(guard);
      entry.writeUInt32LE(generation, TABLE_GUARD.at.generation);
      guards.set(serial, entry);
    },
    release({ serial }): void {
      newest.delete(serial);
      guards.delete(serial);
    },
  };
}
