/** Reads the parts of an ELF file that the resolver needs, without loading the whole of it. */
import { fstatSync, readSync } from 'node:fs';
import { readWide } from '../../model/wire';

/** The file is malformed, or of another kind. */
export class ElfError extends Error {}

export const SECTION = { symbols: 2, relocations: 4, note: 7, empty: 8, dynamicSymbols: 11 } as const;
const WRITABLE = 1;
const EXECUTABLE = 4;
const LOAD = 1;
const HEADER_SIZE = 64;
const SEGMENT_SIZE = 56;
const SECTION_SIZE = 64;
const MAX_SECTIONS = 1024;
/** The most that is read in one piece. */
const MAX_READ = 256 << 20;

/** By the number in the file's header. */
const MACHINES = { 'x86-64': 62, arm64: 183 };
export type Machine = keyof typeof MACHINES;
const OWN_MACHINE: Machine = process.arch === 'arm64' ? 'arm64' : 'x86-64';

export interface Extent {
  address: number;
  offset: number;
  size: number;
}

export interface Section extends Extent {
  name: string;
  type: number;
  link: number;
  writable: boolean;
  executable: boolean;
}

export interface Elf {
  machine: Machine;
  size: number;
  /** Linked at a fixed address, so code may hold addresses as constants. */
  fixed: boolean;
  sections: Section[];
  code: Section[];
  read(offset: number, size: number, into?: Buffer): Buffer;
  /** Up to `size` bytes of what is loaded there: fewer at a segment's end, and none outside the file. */
  load(address: number, size: number): Buffer;
  offsetOf(address: number): number | undefined;
  /** Undefined unless the offset lies in an executable segment. */
  codeAddressOf(offset: number): number | undefined;
}

function records(bytes: Buffer, size: number): Buffer[] {
  return Array.from({ length: Math.floor(bytes.length / size) }, (_, i) => bytes.subarray(i * size, (i + 1) * size));
}

/** A file for another machine is refused: an emulator maps those, and a probe would corrupt their code. */
export function openElf(fd: number, machine = OWN_MACHINE): Elf {
  const { size } = fstatSync(fd);

  function read(offset: number, length: number, into?: Buffer): Buffer {
    if (offset + length > size || length > MAX_READ) throw new ElfError('it names bytes that it does not hold');
    const bytes = into?.subarray(0, length) ?? Buffer.allocUnsafeSlow(length);
    if (readSync(fd, bytes, 0, length, offset) < length) throw new ElfError('it shrank while it was being read');
    return bytes;
  }

  const header = size < HEADER_SIZE ? undefined : read(0, HEADER_SIZE);
  if (header?.toString('latin1', 0, 6) !== '\x7fELF\x02\x01' || header.readUInt16LE(18) !== MACHINES[machine]) {
    throw new ElfError(`it is not an ${machine} ELF file`);
  }
  const segments = records(read(readWide(header, 32), header.readUInt16LE(56) * SEGMENT_SIZE), SEGMENT_SIZE)
    .filter((entry) => entry.readUInt32LE() === LOAD)
    .map((entry) => ({
      executable: (entry.readUInt32LE(4) & 1) !== 0,
      offset: readWide(entry, 8),
      address: readWide(entry, 16),
      size: readWide(entry, 32),
    }))
    .filter((segment) => segment.offset + segment.size <= size && segment.address < 2 ** 47);
  const holding = (address: number): Extent | undefined =>
    segments.find((segment) => address >= segment.address && address < segment.address + segment.size);
  const sections = readSections(header, read, size);

  return {
    machine,
    size,
    fixed: header.readUInt16LE(16) === 2,
    sections,
    code: sections.filter((section) => section.executable && section.name.startsWith('.text')),
    read,
    load(address, length): Buffer {
      const segment = holding(address);
      if (!segment) return Buffer.alloc(0);
      const skipped = address - segment.address;
      return read(segment.offset + skipped, Math.min(length, segment.size - skipped));
    },
    offsetOf(address): number | undefined {
      const segment = holding(address);
      return segment && segment.offset + address - segment.address;
    },
    codeAddressOf(offset): number | undefined {
      const segment = segments.find(
        (each) => each.executable && offset >= each.offset && offset < each.offset + each.size,
      );
      return segment && segment.address + offset - segment.offset;
    },
  };
}

function readSections(header: Buffer, read: Elf['read'], fileSize: number): Section[] {
  const count = header.readUInt16LE(60);
  if (count > MAX_SECTIONS) throw new ElfError(`it has more than ${MAX_SECTIONS} sections`);
  const entries = records(read(readWide(header, 40), count * SECTION_SIZE), SECTION_SIZE);
  const namesEntry = entries[header.readUInt16LE(62)];
  if (!namesEntry) throw new ElfError('it has no section table');
  const names = read(readWide(namesEntry, 24), readWide(namesEntry, 32));
  const sections = entries.map((entry): Section => {
    const type = entry.readUInt32LE(4);
    const flags = entry.readUInt32LE(8);
    return {
      name: names.toString('latin1', entry.readUInt32LE(), entry.readUInt32LE() + 64).replace(/\0.*/s, ''),
      type,
      link: entry.readUInt32LE(40),
      writable: (flags & WRITABLE) !== 0,
      executable: (flags & EXECUTABLE) !== 0,
      address: readWide(entry, 16),
      offset: readWide(entry, 24),
      size: type && type !== SECTION.empty ? readWide(entry, 32) : 0,
    };
  });
  // Sections that overlap without end would make a small file slow to search.
  if (sections.reduce((sum, section) => sum + section.size, 0) > 2 * fileSize) {
    throw new ElfError('its sections are larger than the file');
  }
  return sections;
}

export function buildIdOf(elf: Elf): string | undefined {
  const section = elf.sections.find(({ name, type }) => type === SECTION.note && name === '.note.gnu.build-id');
  if (!section || section.size <= 16) return undefined;
  const note = elf.read(section.offset, Math.min(section.size, 80));
  return note.toString('hex', 16, 16 + note.readUInt32LE(4)) || undefined;
}
