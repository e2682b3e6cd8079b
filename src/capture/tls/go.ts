/** Finds Go's crypto/tls in the function table that even a stripped program keeps. */
import { readWide } from '../../model/wire';
import { sweep } from './code';
import type { Elf } from './elf';
import type { Step } from './instruction-set';
import { occurrences, pointersTo, relocatedData } from './search';
import { Doubt, type Site } from './site';

/** Go 1.18 and 1.20, whose tables agree in all that is read here. */
const MAGICS = [0xfffffff0, 0xfffffff1];
const HEADER = { size: 72, functions: 8, names: 32, namesEnd: 40, table: 64 };
const MODULE = { lowest: 160, text: 176 };

export function findGo(elf: Elf): Site[] {
  const section = elf.sections.find(({ name }) => name.endsWith('.gopclntab'));
  if (!section || section.size < HEADER.size) return [];
  const part = (from: number, to: number): Buffer => {
    if (from > to || to > section.size) throw new Doubt("Go's function table is damaged");
    return elf.read(section.offset + from, to - from);
  };
  const header = part(0, HEADER.size);
  if (!MAGICS.includes(header.readUInt32LE())) throw new Doubt("Go's function table is of an unknown version");
  const names = part(readWide(header, HEADER.names), readWide(header, HEADER.namesEnd));
  const [readName, writeName] = ['Read', 'Write'].map(
    (name) => occurrences(names, `\0crypto/tls.(*Conn).${name}\0`)[0],
  );
  if (readName === undefined || writeName === undefined) return [];

  const table = part(readWide(header, HEADER.table), section.size);
  const count = readWide(header, HEADER.functions);
  if (count * 8 + 4 > table.length) throw new Doubt("Go's function table is damaged");
  const text = textStart(elf, section.address, table.readUInt32LE());
  const body = (name: number): Step[] => {
    for (let row = 0; row < count * 8; row += 8) {
      const record = table.readUInt32LE(row + 4);
      if (record + 8 > table.length || table.readUInt32LE(record + 4) !== name + 1) continue;
      return sweep(elf, text + table.readUInt32LE(row), text + table.readUInt32LE(row + 8));
    }
    return [];
  };
  const read = body(readName);
  // A probe on the return address would crash the program when its stack moves, so each `ret` gets its own.
  const returns = read.filter(({ flow }) => flow === 'return');
  const sites = [
    { convention: 'go_read', address: afterStackCheck(read) },
    { convention: 'go_write', address: afterStackCheck(body(writeName)) },
    ...returns.map(({ address }) => ({ convention: 'go_read_return', address }) as const),
  ] as const;
  return sites.map((site) => ({ ...site, tier: 'T2-symtab' }));
}

/** The runtime's record of the module begins with a pointer to the table. */
function textStart(elf: Elf, table: number, firstEntry: number): number {
  const name = elf.sections.some(({ name }) => name === '.go.module') ? /^\.go\.module$/ : /^\.noptrdata$/;
  const module = pointersTo(relocatedData(elf, name), table).find(
    ({ bytes }) =>
      bytes.length >= MODULE.text + 8 && readWide(bytes, MODULE.lowest) === readWide(bytes, MODULE.text) + firstEntry,
  );
  if (!module) throw new Doubt("Go's module data was not found");
  return readWide(module.bytes, MODULE.text);
}

/** A function whose stack must grow starts again, so its first instruction can run twice for one call. */
function afterStackCheck(steps: Step[]): number {
  const check = steps.slice(0, 3).findIndex(({ checksStack }) => checksStack);
  const branch = steps[check + 1];
  if (check < 0 || branch?.flow !== 'branch') throw new Doubt("Go's crypto/tls does not begin as expected");
  return branch.next;
}
