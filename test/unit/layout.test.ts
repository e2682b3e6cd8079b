import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { native } from '../../native/binding';
import { layoutDifferences } from '../../src/kernel-maps/layout';
import { packagePath } from '../../src/model/package-path';
import { LIMIT } from '../../src/model/state';

function builtTypes() {
  const object = new native.BpfObject(packagePath('build/agentknox.bpf.o'));
  try {
    return object.types();
  } finally {
    object.close();
  }
}

const SHARED = ['shared/tables.h', 'shared/wire.h', 'shared/state.h'];
const source = (...headers: string[]) => headers.map((name) => readFileSync(packagePath('bpf', name), 'utf8')).join('');

test('the TypeScript mirrors match the compiled object', () => {
  expect(layoutDifferences(builtTypes())).toEqual([]);
});

test('a moved field, an added field and a renumbered constant are each named', () => {
  const types = builtTypes();
  types.structs.event.at.uid += 4;
  types.structs.session.at.extra = 8;
  types.constants.ACTION_EXEC = 9;
  expect(layoutDifferences(types)).toEqual([
    expect.stringMatching(/^the offset of event\.uid is \d+ in C and \d+ in TypeScript$/),
    'the offset of session.extra is 8 in C and missing in TypeScript',
    'ACTION_EXEC is 9 in C and 7 in TypeScript',
  ]);
});

test('every layout begins a member with its slot, serial and agent', () => {
  expect(builtTypes().structs.member.at).toMatchObject({ slot: 0, serial: 4, agent: 8 });
});

/** A released layout never changes. If this fails, raise LAYOUT and add its digest. */
const DIGESTS = { 1: '9ad40f95ef01c548' };

test('what is pinned has the shape that its layout number stands for', () => {
  const { structs, constants } = builtTypes();
  const declared = source(...SHARED, 'core/maps.h');
  const words = new Set(source(...SHARED).match(/\w+/g));
  const names = [...declared.matchAll(/^struct (\w+) \{/gm)].map(([, name]) => name).concat('socket_tag');
  const shape = {
    structs: names.map((name) => structs[name]),
    constants: Object.entries(constants).filter(([name]) => words.has(name)),
    maps: declared.replaceAll('struct charge', 'struct ticket').match(/^(MAP|RING)\(.*/gm),
  };
  shape.constants.sort();
  expect(createHash('sha256').update(JSON.stringify(shape)).digest('hex').slice(0, 16)).toBe(DIGESTS[LIMIT.LAYOUT]);
});
