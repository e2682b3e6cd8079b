import { createHash } from 'node:crypto';
import { type CType, native } from '../../native/binding';
import { layoutDifferences } from '../../src/kernel-maps/layout';
import { pinnedMaps } from '../../src/kernel-maps/pins';
import { LIMIT, MEMBER } from '../../src/model/generated/bpf';
import { packagePath } from '../../src/model/package-path';
import LAYOUTS from './layouts.json';

const object = new native.BpfObject(packagePath('build/agentknox.bpf.o'));
afterAll(() => object.close());

test('the TypeScript mirrors match the compiled object', () => {
  expect(layoutDifferences(object)).toEqual([]);
});

test('a moved field, an added field and a renumbered constant are each named', () => {
  const types = { pinned_contents: object.typeOf('pinned_contents'), mirrored_types: object.typeOf('mirrored_types') };
  types.pinned_contents.fields.event.fields.uid.at += 4;
  types.pinned_contents.fields.action.values.ACTION_EXEC = 9;
  types.mirrored_types.fields.session.fields.extra = { name: '', size: 4, at: 8 };
  expect(layoutDifferences({ typeOf: (name) => types[name] })).toEqual([
    expect.stringMatching(/^EVENT\.at\.uid is \d+ in C and \d+ in TypeScript$/),
    'ACTION.EXEC is 9 in C and 7 in TypeScript',
    'SESSION.at.extra is 8 in C and missing in TypeScript',
    'SESSION.sizes.extra is 4 in C and missing in TypeScript',
  ]);
});

test('every layout begins a member with its slot, serial and agent', () => {
  expect(MEMBER.at).toMatchObject({ slot: 0, serial: 4, agent: 8 });
});

/** Covers offsets, sizes, fields' names and enums' values, to any depth. A type's own name does not count. */
function digestOf(type: CType): string {
  const shape = JSON.stringify(type, (key, value) => (key === 'name' && typeof value === 'string' ? undefined : value));
  return createHash('sha256').update(shape).digest('hex').slice(0, 16);
}

/**
 * A daemon reuses the pinned maps of any earlier one with the same LAYOUT, so a released digest never changes. A new
 * map only needs its line in layouts.json, as does a new use of bytes that every release leaves zero and ignores,
 * and a constant added after the released ones. For any other difference, raise LAYOUT and add its digests.
 */
test('what is pinned has the shape that its layout number stands for', () => {
  const maps = pinnedMaps(object).map((name) => [`map ${name}`, object.typeOf(name)] as const);
  const types = [...maps, ...Object.entries(object.typeOf('pinned_contents').fields)];
  expect(Object.fromEntries(types.map(([name, type]) => [name, digestOf(type)]))).toEqual(LAYOUTS[LIMIT.LAYOUT]);
});

test('a digest notices a field that moves deep inside a map', () => {
  const scans = object.typeOf('scans');
  const before = digestOf(scans);
  scans.fields.value.fields.found.fields.engine.at++;
  expect(digestOf(scans)).not.toBe(before);
});
