/** Searches through a file's data and code, a window at a time. */
import { readWide } from '../../model/wire';
import { type Elf, type Extent, SECTION } from './elf';
import type { Window } from './instruction-set';

const WINDOW = 1 << 20;
/** Windows overlap by this much, so that a match on a border is seen whole. */
const OVERLAP = 512;
/** More matches than any real library has. */
export const MAX_MATCHES = 4096;
const LONGEST_PATH = 400;
/** The type of a relocation that adds the load address. */
const RELATIVE = { 'x86-64': 8, arm64: 1027 };
const RELOCATION_SIZE = 24;

export function occurrences(bytes: Buffer, needle: string | Buffer): number[] {
  const found: number[] = [];
  for (let at = bytes.indexOf(needle); at >= 0 && found.length < MAX_MATCHES; at = bytes.indexOf(needle, at + 1)) {
    found.push(at);
  }
  return found;
}

/** The buffer is used again for the next window. */
export function* windows(elf: Elf, extents: Extent[]): Generator<Window> {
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
      if (entries.readUInt32LE(at + 8) !== RELATIVE[elf.machine]) continue;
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
