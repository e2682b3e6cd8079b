/** Turns the types in bpf/mirrors.h into the constants of src/model/generated/bpf.ts. */
import type { BpfObject, CType } from '../../native/binding';

export interface Struct {
  size: number;
  /** Each field's offset and size, in bytes. */
  at: Record<string, number>;
  sizes: Record<string, number>;
}

export type Mirror = Struct | Record<string, number>;

/** Drops a first word that all the names share: `PLANE_PATH` and `PLANE_HOST` become `PATH` and `HOST`. */
function withoutPrefix(values: Record<string, number>): Record<string, number> {
  const names = Object.keys(values);
  const prefix = /^[A-Z]+_/.exec(names[0] ?? '')?.[0] ?? '';
  if (!names.every((name) => name.startsWith(prefix))) return values;
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name.slice(prefix.length), value]));
}

export function structOf({ size, fields = {} }: CType): Struct {
  const each = (key: 'at' | 'size'): Record<string, number> =>
    Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, field[key]]));
  return { size, at: each('at'), sizes: each('size') };
}

export function mirrorsOf(object: Pick<BpfObject, 'typeOf'>): Record<string, Mirror> {
  const types = Object.entries({
    ...object.typeOf('pinned_contents').fields,
    ...object.typeOf('mirrored_types').fields,
  });
  return Object.fromEntries(
    types.map(([name, type]) => [name.toUpperCase(), type.values ? withoutPrefix(type.values) : structOf(type)]),
  );
}
