/** Function bounds, from the unwinder's table. */
import type { Elf } from './elf';

/** Version 1, then the encodings that every linker uses: relative 32-bit offsets and a 32-bit count. */
const USUAL_HEADER = '011b033b';
const TABLE_AT = 12;

export interface Frame {
  start: number;
  end: number;
  /** False for a part split off a function, which begins with a frame already on the stack. */
  isEntry: boolean;
}

/** The function that holds the address, if the table covers it. */
export function frameAt(elf: Elf, address: number): Frame | undefined {
  const section = elf.sections.find(({ name }) => name === '.eh_frame_hdr');
  if (!section || section.size < TABLE_AT + 8) return undefined;
  if (elf.read(section.offset, 4).toString('hex') !== USUAL_HEADER) return undefined;
  const row = (index: number): Buffer => elf.read(section.offset + TABLE_AT + index * 8, 8);

  let low = 0;
  let high = Math.min(elf.read(section.offset + 8, 4).readUInt32LE(), Math.floor((section.size - TABLE_AT) / 8));
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (section.address + row(middle).readInt32LE() <= address) low = middle;
    else high = middle;
  }
  const start = section.address + row(low).readInt32LE();
  const entry = elf.load(section.address + row(low).readInt32LE(4), 64);
  if (entry.length < 17 || address < start) return undefined;
  const end = start + entry.readUInt32LE(12);
  // If an entry has unwind rules, a true function's first rule advances past an instruction.
  const firstRule = entry.subarray(0, entry.readUInt32LE() + 4)[17 + entry.readUInt8(16)] ?? 0;
  return address < end ? { start, end, isEntry: firstRule <= 4 || firstRule >> 6 === 1 } : undefined;
}
