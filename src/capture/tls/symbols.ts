/** Functions that a file's symbol tables name. */
import type { Convention } from '../../model/probes';
import { readWide } from '../../model/wire';
import { type Elf, SECTION, type Section } from './elf';
import type { Site } from './site';
import { occurrences } from './search';

const SYMBOL_SIZE = 24;
const FUNCTION = 2;

const FUNCTIONS: Record<string, Convention> = {
  SSL_read: 'read',
  SSL_write: 'write',
  SSL_read_ex: 'read_ex',
  SSL_write_ex: 'write_ex',
};

/** The functions of the SSL interface that the file defines. */
export function findSymbols(elf: Elf): Site[] {
  for (const [type, tier] of [
    [SECTION.dynamicSymbols, 'T1-dynsym'],
    [SECTION.symbols, 'T2-symtab'],
  ] as const) {
    const table = elf.sections.find((section) => section.type === type);
    const found = table ? definedIn(elf, table) : [];
    if (found.length) return found.map((site) => ({ ...site, tier }));
  }
  return [];
}

function definedIn(elf: Elf, table: Section): Omit<Site, 'tier'>[] {
  const strings = elf.sections[table.link];
  if (!strings) return [];
  const names = elf.read(strings.offset, strings.size);
  const wanted = new Map<number, Convention>();
  for (const [name, convention] of Object.entries(FUNCTIONS)) {
    for (const at of occurrences(names, `${name}\0`)) wanted.set(at, convention);
  }
  if (!wanted.size) return [];

  const symbols = elf.read(table.offset, table.size);
  const found = new Map<Convention, number>();
  for (let at = 0; at + SYMBOL_SIZE <= symbols.length; at += SYMBOL_SIZE) {
    const convention = wanted.get(symbols.readUInt32LE(at));
    if (convention && (symbols.readUInt8(at + 4) & 0xf) === FUNCTION && symbols.readUInt16LE(at + 6)) {
      found.set(convention, readWide(symbols, at + 8));
    }
  }
  return [...found].map(([convention, address]) => ({ convention, address }));
}
