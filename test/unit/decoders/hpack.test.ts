import fc from 'fast-check';
import { native } from '../../../native/binding';

const LIMIT = 256 * 1024;
const hex = (text: string) => Buffer.from(text, 'hex');
const decode = (block: Buffer) => new native.HeaderDecoder(LIMIT).decode(block, LIMIT);

/** Enters the field `x`, with a value of 4,000 bytes, in the table. The byte 0xbe then repeats it. */
const LONG_FIELD = Buffer.concat([hex('4001787fa11e'), Buffer.alloc(4000, 'v')]);

test('the Huffman-coded requests of RFC 7541, appendix C.4, share their table', () => {
  const decoder = new native.HeaderDecoder(LIMIT);
  const authority = { name: ':authority', value: 'www.example.com' };
  expect(decoder.decode(hex('828684418cf1e3c2e5f23a6ba0ab90f4ff'), LIMIT).at(-1)).toEqual(authority);
  expect(decoder.decode(hex('828684be5886a8eb10649cbf'), LIMIT).slice(3)).toEqual([
    authority,
    { name: 'cache-control', value: 'no-cache' },
  ]);
});

test('a long field is cut, and a block that repeats it past the limit is refused', () => {
  const repeated = (times: number) => decode(Buffer.concat([LONG_FIELD, Buffer.alloc(times, 0xbe)]));
  expect(repeated(1)).toEqual(Array(2).fill({ name: 'x', value: 'v'.repeat(1024) }));
  expect(repeated(200_000)).toBeUndefined();
});

test('the table may grow to its limit, and no further', () => {
  expect(decode(hex('3fe1ff0f82'))).toEqual([{ name: ':method', value: 'GET' }]);
  expect(() => decode(hex('3fe2ff0f82'))).toThrow();
});

test.each([
  ['an index past the table', 'be'],
  ['an endless number', 'ff'.repeat(64)],
  ['a text that claims 256 MiB', '007fffffff7f'],
  ['a block that ends inside a field', '400178'],
])('%s is an error', (_, block) => {
  expect(() => decode(hex(block))).toThrow();
});

test('random blocks yield at most a field for each byte, also after an error', () => {
  const blocks = fc.array(fc.uint8Array({ maxLength: 12 }), { maxLength: 8 });
  const property = fc.property(blocks, (some) => {
    const decoder = new native.HeaderDecoder(LIMIT);
    return some.every((block) => {
      try {
        return decoder.decode(block, LIMIT).length <= block.length;
      } catch (error) {
        return /^Header compression|^Out of buffer/.test(error.message);
      }
    });
  });
  fc.assert(property, { seed: 7541, numRuns: 2000 });
});
