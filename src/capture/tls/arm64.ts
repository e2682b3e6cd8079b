/** The few arm64 instructions that the resolver looks for. Each is four bytes long, and any other just goes on. */
import type { InstructionSet, References, Step, Window } from './instruction-set';

const SIZE = 4;
const PAGE = 4096;
/** Over how many instructions an address may be put together. It is within the overlap of two windows. */
const SUM_REACH = 32;
const SP = 31;
const THIRD_ARGUMENT = 2;

/** Each instruction's fixed bits, as a mask and their value. */
const FORMS = {
  b: [0xfc000000, 0x14000000],
  bl: [0xfc000000, 0x94000000],
  bCond: [0xff000000, 0x54000000],
  cbz: [0x7e000000, 0x34000000],
  tbz: [0x7e000000, 0x36000000],
  /** With or without pointer authentication. */
  ret: [0xfffff000, 0xd65f0000],
  br: [0xfefff000, 0xd61f0000],
  brk: [0xffe0001f, 0xd4200000],
  udf: [0xffff0000, 0x00000000],
  movz32: [0xffe00000, 0x52800000],
  adr: [0x9f000000, 0x10000000],
  adrp: [0x9f000000, 0x90000000],
  add: [0xffc00000, 0x91000000],
  /** Go loads its stack limit into x16. */
  cmpWithX16: [0xffdf001f, 0xeb10001f],
  subFromSp: [0xff8003ff, 0xd10003ff],
  /** `stp` of two integer registers, or of two doubles, that first lowers sp. */
  pushPair: [0xffe003e0, 0xa9a003e0],
  pushDoubles: [0xffe003e0, 0x6da003e0],
  paciasp: [0xffffffff, 0xd503233f],
  btiC: [0xffffffff, 0xd503245f],
} as const;

const is = (word: number, form: keyof typeof FORMS): boolean => (word & FORMS[form][0]) >>> 0 === FORMS[form][1];
const field = (word: number, from: number, bits: number): number => (word >>> from) & ((1 << bits) - 1);
const signedField = (word: number, from: number, bits: number): number => (word << (32 - from - bits)) >> (32 - bits);

function flowOf(word: number, address: number): Pick<Step, 'flow' | 'target'> {
  const target = (from: number, bits: number): number => address + SIZE * signedField(word, from, bits);
  if (is(word, 'bl')) return { flow: 'call', target: target(0, 26) };
  if (is(word, 'b')) return { flow: 'jump', target: target(0, 26) };
  if (is(word, 'bCond') || is(word, 'cbz')) return { flow: 'branch', target: target(5, 19) };
  if (is(word, 'tbz')) return { flow: 'branch', target: target(5, 14) };
  if (is(word, 'ret')) return { flow: 'return' };
  return { flow: is(word, 'br') || is(word, 'brk') || is(word, 'udf') ? 'stop' : 'on' };
}

function decode(word: number, address: number): Step {
  const constant = { value: field(word, 5, 16), third: field(word, 0, 5) === THIRD_ARGUMENT };
  return {
    address,
    next: address + SIZE,
    ...flowOf(word, address),
    constant: is(word, 'movz32') ? constant : undefined,
    checksStack: is(word, 'cmpWithX16'),
  };
}

const wordAt = (code: Buffer, offset: number): number =>
  offset >= 0 && offset + SIZE <= code.length ? code.readUInt32LE(offset) : 0;
const wordsOf = ({ bytes }: Window): Uint32Array => new Uint32Array(bytes.buffer, 0, Math.floor(bytes.length / SIZE));
const pageOf = (address: number): number => address - (address % PAGE);

const guardsEntry = (word: number): boolean => is(word, 'paciasp') || is(word, 'btiC');
const takesStack = (word: number): boolean => is(word, 'subFromSp') || is(word, 'pushPair') || is(word, 'pushDoubles');

/**
 * The addresses that the code makes of the one that the instruction at `index` has loaded, by the index of the
 * instruction that completes each. gcc adds twice: once to reach a file's constants, and once to reach one of them.
 */
function addressesFrom(words: Uint32Array, index: number, loaded: number): Map<number, number> {
  const made = new Map<number, number>();
  const first = words[index] as number;
  if (is(first, 'adr')) made.set(index, loaded);
  const registers = new Map([[field(first, 0, 5), { at: index, value: loaded }]]);
  for (let at = index + 1; at < Math.min(words.length, index + SUM_REACH); at++) {
    const word = words[at] as number;
    if (is(word, 'ret')) break;
    const base = is(word, 'add') ? registers.get(field(word, 5, 5)) : undefined;
    if (is(word, 'add') || is(word, 'adrp') || is(word, 'adr')) registers.delete(field(word, 0, 5));
    if (!base) continue;
    const value = base.value + field(word, 10, 12);
    registers.set(field(word, 0, 5), { at, value });
    // What is added to was only a step on the way.
    made.delete(base.at);
    made.set(at, value);
  }
  return made;
}

/** `adr` loads a near address, and `adrp` a far one's page. */
function noteLoads(window: Window, found: References): void {
  const words = wordsOf(window);
  const pages = new Set([...found.keys()].flatMap((target) => [pageOf(target), pageOf(target) - PAGE]));
  for (let index = 0; index < words.length; index++) {
    const word = words[index] as number;
    // Both forms at once, since tens of millions of instructions pass through here.
    if ((word & 0x1f000000) !== 0x10000000) continue;
    const address = window.address + index * SIZE;
    const distance = signedField(word, 5, 19) * 4 + field(word, 29, 2);
    const loaded = is(word, 'adr') ? address + distance : pageOf(address) + distance * PAGE;
    if (!pages.has(pageOf(loaded))) continue;
    for (const [at, value] of addressesFrom(words, index, loaded)) found.get(value)?.add(window.address + at * SIZE);
  }
}

function noteCalls(window: Window, found: References): void {
  const words = wordsOf(window);
  for (let index = 0; index < words.length; index++) {
    const word = words[index] as number;
    const address = window.address + index * SIZE;
    if (is(word, 'bl')) found.get(address + SIZE * signedField(word, 0, 26))?.add(address);
  }
}

/** Only its first instruction counts. A large frame lowers sp a second time, right after the registers are saved. */
function isPrologue(code: Buffer, offset: number): boolean {
  const word = wordAt(code, offset);
  if (offset % SIZE !== 0 || !(guardsEntry(word) || takesStack(word))) return false;
  const before = wordAt(code, offset - SIZE);
  const usesSp = field(before, 5, 5) === SP && flowOf(before, 0).flow === 'on';
  return !guardsEntry(before) && !usesSp;
}

export const ARM64: InstructionSet = {
  decoding(code, start, visit) {
    visit((address) => {
      const isInside = address >= start && address + SIZE <= start + code.length && address % SIZE === 0;
      return isInside ? decode(wordAt(code, address - start), address) : undefined;
    });
  },
  isPrologue,
  noteLoads,
  noteCalls,
};
