import * as fs from 'node:fs';
import { join } from 'node:path';
import { identityJudge, isTampered } from '../../../src/capture/tls/plan';
import { BUILD_ID, dir, LIBSSL, LIKE_BUN, program, resolved, written } from './programs';

const plain = program();
const ownOffsets = ({ read, write, read_ex, write_ex, aead_open, aead_seal }: Record<string, number>) => ({
  ...{ read, write, read_ex, write_ex, aead_open, aead_seal },
});

test.each([
  ['position-independent', () => plain],
  ['fixed in place and without unwind tables', () => program(...LIKE_BUN)],
])('a stripped program that is %s gives the offsets that the linker chose', (_, build) => {
  const { path, at } = build();
  expect(resolved(path)).toMatchObject({ buildId: BUILD_ID, doubts: [] });
  expect(resolved(path).offsets).toEqual(ownOffsets(at));
});

test('two candidates for one function cost that library its probes, and no other', () => {
  const { offsets, doubts } = resolved(program('-DTWO_WRITERS').path);
  expect(doubts).toEqual(["2 functions could be BoringSSL's SSL_write"]);
  expect(Object.keys(offsets)).toEqual(['read_ex', 'write_ex', 'aead_open', 'aead_seal']);
});

test('ciphers are left alone where no rustls uses them', () => {
  expect(Object.keys(resolved(program('-DNO_RUSTLS').path).offsets)).toEqual(['read', 'write', 'read_ex', 'write_ex']);
});

test("the system's OpenSSL is found by its symbols and, with those renamed, by its error sites", () => {
  const hidden = fs.readFileSync(LIBSSL, 'latin1').replace(/SSL_(read|write)/g, 'XXX_$1');
  const tiers = (path: string) => resolved(path).probes.map(({ convention, tier }) => `${convention} ${tier}`);

  expect(tiers(LIBSSL).sort()).toEqual(['read', 'read_ex', 'write', 'write_ex'].map((name) => `${name} T1-dynsym`));
  expect(tiers(written('hidden', Buffer.from(hidden, 'latin1')))).toEqual(['read_ex T6-xref', 'write_ex T6-xref']);
});

describe.each([
  ['with unwind tables', () => plain],
  ['without them', () => program(...LIKE_BUN)],
])('overrides, %s', (_, build) => {
  const { path, at } = build();
  const patternAt = (offset: number) =>
    [...fs.readFileSync(path).subarray(offset, offset + 10)].map((byte) => byte.toString(16).padStart(2, '0'));

  test('an entry in the offset DB replaces what the resolver finds', () => {
    const { offsets, probes } = resolved(path, { offsets: { [BUILD_ID]: { write: at.unmarked } } });
    expect(offsets).toEqual({ ...ownOffsets(at), write: at.unmarked });
    expect(probes[0].tier).toBe('T4-offsetdb');
  });

  test.each([
    ['inside a function', at.write + 1, 'nothing shows that a function begins where `write` should'],
    ['in data', 8, '`write` lies outside the code'],
    ['past the end', 2 ** 40, '`write` lies outside the code'],
  ])('an offset %s is never probed', (_, write, doubt) => {
    const { offsets, doubts } = resolved(path, { offsets: { [BUILD_ID]: { write } } });
    expect(offsets).toEqual(ownOffsets(at));
    expect(doubts).toEqual([`the offset DB was not used: ${doubt}`]);
  });

  test('a signature counts only if it matches once, at the start of a function', () => {
    const by = (bytes: string[]) => resolved(path, { signatures: [{ name: 'write', pattern: bytes.join(' ') }] });
    expect(by(patternAt(at.unmarked).with(1, '??')).offsets.write).toBe(at.unmarked);
    for (const bytes of [patternAt(at.unmarked + 1), Array(8).fill('?')]) {
      expect(by(bytes)).toMatchObject({ offsets: { write: at.write }, doubts: [expect.stringContaining('not used')] });
    }
  });
});

describe('the cache', () => {
  const padded = Buffer.concat([fs.readFileSync(plain.path), Buffer.alloc(8 << 20)]);
  const entries = () => fs.readdirSync(join(dir, 'cache')).map((name) => join(dir, 'cache', name));
  beforeEach(() => fs.rmSync(join(dir, 'cache'), { recursive: true, force: true }));

  test('serves a copy of the same content under another name', () => {
    const first = resolved(written('first', padded));
    const { ino } = fs.statSync(entries()[0]);
    expect(resolved(written('second', padded))).toEqual(first);
    expect(entries().map((entry) => fs.statSync(entry).ino)).toEqual([ino]);
  });

  test('is not trusted once the code at a probe differs', () => {
    resolved(written('first', padded));
    const changed = Buffer.from(padded).fill(0x90, plain.at.aead_seal, plain.at.unmarked);
    expect(resolved(written('second', changed)).offsets).not.toHaveProperty('aead_seal');
    expect(entries()).toHaveLength(1);
  });

  test('is not trusted once an entry is damaged', () => {
    const first = resolved(written('first', padded));
    const [entry] = entries();
    const intact = fs.readFileSync(entry, 'utf8');
    for (const damaged of [intact.replace(`${plain.at.write}`, `${plain.at.write + 1}`), intact.slice(0, 50)]) {
      fs.writeFileSync(entry, damaged);
      expect(resolved(join(dir, 'first'))).toEqual(first);
    }
  });
});

test.each([
  ['empty', '', 'it is not an x86-64 ELF file'],
  ['a script', '#!/bin/sh\n'.repeat(20), 'it is not an x86-64 ELF file'],
  ['cut short', fs.readFileSync(plain.path).subarray(0, 5000), 'it names bytes that it does not hold'],
])('a file that is %s has no probes, and says why', (_, content, doubt) => {
  expect(resolved(written('odd', content))).toMatchObject({ probes: [], doubts: [doubt] });
});

test('only a build-id that a non-empty offset DB lacks is tampered', () => {
  const judge = identityJudge();
  const found = resolved(plain.path);
  const relabelled = resolved(program('-Wl,--build-id=0xfeed').path);

  expect(judge(found, {})).toEqual({ build_id: BUILD_ID, known_good: false });
  expect(judge(found, { [BUILD_ID]: {} })).toEqual({ build_id: BUILD_ID, known_good: true, reference_set: true });
  expect(judge(relabelled, {})).toEqual({ build_id: 'feed', known_good: false, identity_changed: true });
  expect(isTampered(judge(relabelled, {}))).toBe(false);
  expect(isTampered(judge(relabelled, { [BUILD_ID]: {} }))).toBe(true);
  expect(isTampered(judge({ ...found, buildId: undefined }, { [BUILD_ID]: {} }))).toBe(false);
});
