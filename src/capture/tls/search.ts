/** Searches through a file's data and code, a window at a time. */
import { readWide } from '../../model/wire';
import { type Elf, ElfError, type Extent, SECTION } from './elf';

const WINDOW = 1 << 20;
/** Windows overlap by this much, so that a match on a border is seen whole. */
const OVERLAP = 512;
/** More matches than any real library has. */
const MAX_MATCHES = 4096;
const LONGEST_PATH = 400;
const RELATIVE = 8;
const RELOCATION_SIZE = 24;
const LEA = 0x8d;
const CALL = 0xe8;

export function occurrences(bytes: Buffer, needle: string | Buffer): number[] {
  const found: number[] = [];
  for (let at = bytes.indexOf(needle); at >= 0 && found.length < MAX_MATCHES; at = bytes.indexOf(needle, at + 1)) {
    found.push(at);
  }
  return found;
}

/** The buffer is used again for the next window. */
export function* windows(elf: Elf, extents: Extent[]): Generator<{ bytes: Buffer; address: number }> {
  const buffer = Buffer.allocUnsafeSlow(WINDOW + OVERLAP);
  for (const { address, offset, size } of extents) {
    for (let at = 0; at < size; at += WINDOW) {
      yield { bytes: elf.read(offset + at, Math.min(WINDOW + OVERLAP, size - at), buffer), address: address + at };
    }
  }
}

const readOnlyData = (elf: Elf): Extent[] => elf.sections.filter(({ name }) => name.startsWith('.rodata'));

/** Where each text lies in the read-only data. */
export function findTexts(elf: Elf, texts: string[]): (text: string) => number[] {
  const found = new Map(texts.map((text) => [text, new Set<number>()]));
  for (const { bytes, address } of windows(elf, readOnlyData(elf))) {
    for (const [text, addresses] of found) {
      if (addresses.size < MAX_MATCHES) for (const at of occurrences(bytes, text)) addresses.add(address + at);
    }
  }
  return (text) => [...(found.get(text) ?? [])];
}

/** Where the C string that holds the address begins. */
export function stringStart(elf: Elf, address: number): number {
  const section = readOnlyData(elf).find((each) => each.address <= address && address < each.address + each.size);
  const from = Math.max(address - LONGEST_PATH, section?.address ?? 0);
  const before = elf.load(from, address - from);
  return address - before.length + before.findLastIndex((byte) => byte < 0x20 || byte > 0x7e) + 1;
}

/** Notes the operands that follow `opcode`, `gap` bytes later, and lead from their own end to a target. */
function scanRelative(
  bytes: Buffer,
  address: number,
  opcode: number,
  gap: number,
  found: Map<number, Set<number>>,
): void {
  const low = Math.min(...found.keys()) - address;
  const high = Math.max(...found.keys()) - address;
  const words = new Int32Array(bytes.buffer, 0, Math.max(0, bytes.length - 6) >> 2);
  const view = new DataView(bytes.buffer);
  const repeated = Math.imul(opcode, 0x01010101);
  // Hundreds of megabytes pass through here, so four bytes are tested at once: `hits` marks each that may be equal.
  for (let word = 0; word < words.length; word++) {
    const difference = (words[word] as number) ^ repeated;
    for (let hits = (difference - 0x01010101) & ~difference & 0x80808080; hits; hits &= hits - 1) {
      const at = word * 4 + ((31 - Math.clz32(hits & -hits)) >> 3);
      const target = at + 5 + gap + view.getInt32(at + 1 + gap, true);
      if (target < low || target > high || bytes[at] !== opcode) continue;
      if (!gap || (view.getUint8(at + 1) & 0xc7) === 5) found.get(address + target)?.add(address + at + 1 + gap);
    }
  }
}

/** Where the code seems to load each target's address. Only decoding can tell that those bytes are an operand. */
export function findReferences(elf: Elf, targets: number[]): (target: number) => number[] {
  if (targets.length > MAX_MATCHES) throw new ElfError('it repeats the marks of a TLS library too often');
  const found = new Map(targets.map((target) => [target, new Set<number>()]));
  const constants = elf.fixed ? targets.filter((target) => target > 0 && target < 2 ** 32).slice(0, 32) : [];
  for (const { bytes, address } of targets.length ? windows(elf, elf.code) : []) {
    scanRelative(bytes, address, LEA, 1, found);
    for (const target of constants) {
      for (const at of occurrences(bytes, Buffer.from(Uint32Array.of(target).buffer))) {
        if (((bytes[at - 1] ?? 0) & 0xf8) === 0xb8) found.get(target)?.add(address + at);
      }
    }
  }
  return (target) => [...(found.get(target) ?? [])].slice(0, MAX_MATCHES);
}

/** Those of the addresses that the code calls directly. */
export function findCalled(elf: Elf, addresses: number[]): number[] {
  const found = new Map(addresses.map((address) => [address, new Set<number>()]));
  const called = (): number[] => addresses.filter((address) => found.get(address)?.size);
  for (const { bytes, address } of addresses.length ? windows(elf, elf.code) : []) {
    scanRelative(bytes, address, CALL, 0, found);
    if (called().length === addresses.length) break;
  }
  return called();
}

export interface Region {
  address: number;
  bytes: Buffer;
}

/** The writable sections with these names, holding the pointers that they would if loaded at address 0. */
export function relocatedData(elf: Elf, names: RegExp): Region[] {
  const regions = elf.sections
    .filter(({ name, writable }) => writable && names.test(name))
    .slice(0, 8)
    .map(({ address, offset, size }) => ({ address, bytes: elf.read(offset, size) }));
  for (const table of elf.sections.filter(({ type }) => type === SECTION.relocations)) {
    const entries = elf.read(table.offset, table.size);
    for (let at = 0; at + RELOCATION_SIZE <= entries.length; at += RELOCATION_SIZE) {
      if (entries.readUInt32LE(at + 8) !== RELATIVE) continue;
      const place = readWide(entries, at);
      for (const { address, bytes } of regions) {
        if (place < address || place + 8 > address + bytes.length) continue;
        bytes.writeUInt32LE(entries.readUInt32LE(at + 16), place - address);
        bytes.writeUInt32LE(entries.readUInt32LE(at + 20), place - address + 4);
      }
    }
  }
  return regions;
}

/** The data from each aligned copy of the pointer onwards. */
export function pointersTo(regions: Region[], target: number): Region[] {
  if (target < 0 || !Number.isSafeInteger(target)) return [];
  const pointer = Buffer.from(BigUint64Array.of(BigInt(target)).buffer);
  return regions.flatMap(({ address, bytes }) =>
    occurrences(bytes, pointer)
      .filter((at) => (address + at) % 8 === 0)
      .map((at) => ({ address: address + at, bytes: bytes.subarray(at) })),
  );
}
