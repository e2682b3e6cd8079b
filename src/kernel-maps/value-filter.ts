/** What the kernel knows of a watched value: a few bits of a filter, and a fingerprint. See bpf/secrets/scan.h. */
import { randomInt } from 'node:crypto';
import { SECRET_LIMIT, VALUE_FILTER } from '../model/generated/bpf';
import { WINDOW_SIZES, windowOf } from '../model/secret-window';
import { sipHash } from './fingerprint';

const { FILTER_ORDER, GRAM_SIZE, MULTIPLIER_HIGH, MULTIPLIER_LOW } = SECRET_LIMIT;
const MULTIPLIER = (BigInt(MULTIPLIER_HIGH) << 32n) | BigInt(MULTIPLIER_LOW);
/** One bit in 64 is set, at random if need be. So each of a value's bits gives away at most six bits of it. */
const BITS_SET = 2 ** FILTER_ORDER / 64;
/** A shorter value has four grams in the filter and not eight, which takes twice the lookups. */
const LONG_VALUE = 20;

export interface ValueTrace {
  fingerprint: bigint;
  bits: number[];
  size: number;
  stride: number;
}

const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);
const bitOf = (hash: bigint): number => Number(hash >> BigInt(64 - FILTER_ORDER));
const gramBit = (gram: Buffer): number =>
  bitOf(wrap((BigInt(gram.readUIntLE(0, GRAM_SIZE)) * MULTIPLIER) << BigInt(8 * (8 - GRAM_SIZE))));

export function traceOf(value: string, key: Buffer): ValueTrace {
  const window = windowOf(value);
  const size = window.length;
  const stride = value.length >= LONG_VALUE ? 8 : 4;
  const wordBefore = (distance: number): bigint => window.readBigUInt64LE(size - distance);
  const mixed = (hash: bigint, distance: number): bigint =>
    wrap((wrap((hash << 32n) | (hash >> 32n)) ^ wordBefore(distance)) * MULTIPLIER);
  const words = BigUint64Array.of(BigInt(size), ...[8, Math.min(size, 16), size].map(wordBefore));
  const grams = Array.from({ length: stride }, (_, back) => gramBit(window.subarray(size - GRAM_SIZE - back)));
  const whole = bitOf(WINDOW_SIZES.filter((each) => each <= size).reduce(mixed, 0n));
  return { fingerprint: sipHash(key, Buffer.from(words.buffer)), bits: [...grams, whole], size, stride };
}

/** Bits to set at random. None is that of a run of one byte, or a screen of spaces would hit at every step. */
export function randomBits(): number[] {
  const runs = new Set(Array.from({ length: 256 }, (_, byte) => gramBit(Buffer.alloc(GRAM_SIZE, byte))));
  return Array.from({ length: BITS_SET }, () => randomInt(2 ** FILTER_ORDER)).filter((bit) => !runs.has(bit));
}

/** A `struct value_filter`. */
export function encodeFilter(key: Buffer, traces: ValueTrace[], padding: number[]): Buffer {
  const { at } = VALUE_FILTER;
  const filter = Buffer.alloc(VALUE_FILTER.size);
  const bits = traces.flatMap((trace) => trace.bits);
  key.copy(filter, at.key);
  filter.writeUInt32LE(traces.every(({ stride }) => stride === 8) ? 8 : 4, at.stride);
  filter.writeUInt32LE(
    traces.reduce((sizes, { size }) => sizes | (1 << size), 0),
    at.sizes,
  );
  for (const bit of [...bits, ...padding.slice(bits.length)]) filter[at.bits + (bit >> 3)]! |= 1 << (bit & 7);
  return filter;
}
