/** Damages valid inputs. docs/internals/development.md says how to run these tests for longer. */
import fc from 'fast-check';

const { FUZZ_SEED = '1', FUZZ_FACTOR = '1' } = process.env;

/** Tells a hang, or work that grows with the square of the input, from the milliseconds that a case takes. */
const HANG_MS = 3000;

/** Holds `check` to `runs` inputs. */
export function fuzz<Input>(inputs: fc.Arbitrary<Input>, runs: number, check: (input: Input) => void): void {
  const bounded = (input: Input): void => {
    const before = process.cpuUsage();
    check(input);
    expect(process.cpuUsage(before).user / 1000).toBeLessThan(HANG_MS);
  };
  const numRuns = runs * Number(FUZZ_FACTOR);
  fc.assert(fc.property(inputs, bounded), { seed: Number(FUZZ_SEED), numRuns });
}

/** Lengths and offsets at their edges, in both byte orders, and the marks of the text formats. */
const EDGES = [
  '00',
  '01',
  '7f',
  '80',
  'ff',
  'c00c',
  '0000',
  'ffff',
  '00000000',
  'ffffffff',
  '7fffffff',
  'ffffff7f',
  '80000000',
  'fbffffff',
  '0000000000000000',
  'ffffffffffffffff',
];
const MARKS = ['\r\n', '\n\n', '"', "'", '\\', '{', '[', '(', ';', ',', '$', '/*', '--', '99999999999'];

const patches = fc.oneof(
  fc.constantFrom(...EDGES).map((hex) => Buffer.from(hex, 'hex')),
  fc.constantFrom(...MARKS).map((text) => Buffer.from(text)),
  fc.uint8Array({ minLength: 1, maxLength: 8 }),
);

type Kind = 'overwrite' | 'flip' | 'insert' | 'remove' | 'repeat' | 'truncate';
const KINDS: Kind[] = ['overwrite', 'overwrite', 'overwrite', 'flip', 'flip', 'insert', 'remove', 'repeat', 'truncate'];

function apply(bytes: Buffer, kind: Kind, at: number, patch: Uint8Array, amount: number): Buffer {
  const splice = (removed: number, added: Uint8Array) =>
    Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
  const span = bytes.subarray(at, at + patch.length * 4);
  switch (kind) {
    case 'overwrite':
      return splice(patch.length, patch).subarray(0, bytes.length);
    case 'flip':
      return splice(
        1,
        bytes.subarray(at, at + 1).map((byte) => byte ^ (1 << (amount % 8))),
      );
    case 'insert':
      return splice(0, patch);
    case 'remove':
      return splice(1 + (amount % 32), Buffer.alloc(0));
    case 'repeat':
      return splice(0, Buffer.concat(Array(2 ** (amount % 14)).fill(span)));
    case 'truncate':
      return bytes.subarray(0, at);
  }
}

/** `valid` after a few edits. Half of them fall near its ends, where formats keep their structure. */
export function damaged(valid: Buffer, kinds = KINDS, places = fc.nat(valid.length)): fc.Arbitrary<Buffer> {
  const near = fc.nat(Math.min(valid.length, 2047));
  const place = fc.oneof(
    places,
    places,
    near,
    near.map((back) => valid.length - back),
  );
  const edit = fc.tuple(fc.constantFrom(...kinds), fc.noBias(place), patches, fc.nat(255));
  return fc
    .array(edit, { minLength: 1, maxLength: 6 })
    .map((edits) => edits.reduce((bytes, each) => apply(bytes, ...each), valid));
}

/** The edits that move nothing, for a format that is held together by offsets. */
export const IN_PLACE: Kind[] = ['overwrite', 'flip'];

function pathsIn(value: unknown, path: string[] = []): string[][] {
  const members = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return [path, ...members.flatMap(([key, member]) => pathsIn(member, [...path, key]))];
}

function replaced(value: unknown, [key, ...rest]: string[], by: unknown): unknown {
  if (key === undefined || typeof value !== 'object' || value === null) return by;
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: replaced(value[key], rest, by) });
}

/** Well-formed JSON of the wrong shape: `valid` with a few of its values replaced. */
export function misshapen<Value>(valid: Value): fc.Arbitrary<Value> {
  const odd = fc.constantFrom<unknown>(
    undefined,
    null,
    -1,
    2 ** 40,
    0.5,
    '',
    '__proto__',
    [],
    [null],
    {},
    { toString: 1 },
  );
  const edit = fc.tuple(fc.constantFrom(...pathsIn(valid).slice(1)), fc.oneof(odd, odd, fc.jsonValue({ maxDepth: 2 })));
  return fc
    .array(edit, { minLength: 1, maxLength: 4 })
    .map((edits) => edits.reduce((value, each) => replaced(value, ...each) as Value, valid));
}
