/** The daemon's settings in the kernel, and the generations of tables that they switch between. */
import { randomBytes } from 'node:crypto';
import { closeSync } from 'node:fs';
import { type BpfObject, native } from '../../native/binding';
import type { Tables } from '../model/rule';
import { LIMIT, SETTINGS } from '../model/generated/bpf';
import { ROW_SIZE } from '../model/tables';
import { mapOf, word } from './bpf-map';

const { at } = SETTINGS;

export interface Generations {
  /** Kept across a restart, since pinned state holds hashes made with it. */
  readonly seed: bigint;
  /** Sets fields of `struct settings`. */
  configure(values: Partial<Record<keyof typeof at, number | bigint | boolean>>): void;
  /** 0 before the first flip. */
  active(): number;
  staged(): number | undefined;
  stage(tables: Tables): number;
  flip(): void;
}

export function openGenerations(object: BpfObject): Generations {
  const map = mapOf(object, 'settings');
  const settings = map.at(0);
  const seed = settings.readBigUInt64LE(at.seed) || randomBytes(8).readBigUInt64LE();
  const slotOf = (generation: number): number => generation % LIMIT.GENERATION_SLOTS;
  const active = (): number => settings.readUInt32LE(at.generation + 4 * settings.readUInt8(at.active));
  let staged: number | undefined;

  const configure: Generations['configure'] = (values) => {
    for (const [field, value] of Object.entries(values) as [keyof typeof at, number | bigint | boolean][]) {
      if (SETTINGS.sizes[field] === 8) settings.writeBigUInt64LE(BigInt(value), at[field]);
      else settings.writeUIntLE(Number(value), at[field], SETTINGS.sizes[field]);
    }
    map.set(0, settings);
  };
  configure({ seed });

  return {
    seed,
    configure,
    active,
    staged: () => staged,
    stage(tables): number {
      const generation = active() + 1;
      const rows = native.createInnerArray(ROW_SIZE, tables.rows);
      try {
        mapOf(object, 'rows').set(slotOf(generation), word(rows));
      } finally {
        closeSync(rows);
      }
      mapOf(object, 'policies').set(slotOf(generation), tables.policy);
      mapOf(object, 'listening').set(slotOf(generation), tables.listening);
      mapOf(object, 'content_rules').set(slotOf(generation), tables.contents);
      settings.writeUInt32LE(generation, at.generation + 4 * slotOf(generation));
      map.set(0, settings);
      return (staged = generation);
    },
    flip(): void {
      if (staged === undefined) throw new Error('no generation is staged');
      configure({ active: slotOf(staged) });
      staged = undefined;
    },
  };
}
