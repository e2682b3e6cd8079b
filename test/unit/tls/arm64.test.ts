/** The resolver on arm64 programs, which this machine builds and never runs. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { ElfError, openElf } from '../../../src/capture/tls/elf';
import { offsetsOf } from '../../../src/capture/tls/plan';
import { resolve } from '../../../src/capture/tls/resolve';
import { damaged, fuzz, IN_PLACE } from '../fuzz/mutate';
import { dir, LIKE_BUN, programBy, resolved, written } from './programs';

const TOOLS = 'aarch64-linux-gnu-';

function resolvedOnArm64(path: string) {
  const fd = fs.openSync(path, 'r');
  try {
    const elf = openElf(fd, 'arm64');
    const found = resolve(elf);
    return { ...found, addresses: found.probes.map(({ offset }) => elf.codeAddressOf(offset)!) };
  } finally {
    fs.closeSync(fd);
  }
}

test.each([
  ['position-independent', []],
  ['fixed in place and without unwind tables', [...LIKE_BUN, '-fno-unwind-tables']],
  ['signing its return addresses', [...LIKE_BUN, '-fno-unwind-tables', '-mbranch-protection=standard']],
  ['reaching its data in one instruction', ['-mcmodel=tiny']],
])('a stripped program that is %s gives the offsets that the linker chose', (_, flags) => {
  const { path, at } = programBy(TOOLS, flags);
  const { probes, doubts } = resolvedOnArm64(path);
  const { read, write, read_ex, write_ex, aead_open, aead_seal } = at;
  expect(doubts).toEqual([]);
  expect(offsetsOf(probes)).toEqual({ read, write, read_ex, write_ex, aead_open, aead_seal });
});

test("a Go program is probed after each function's stack check, and at each return of Read", () => {
  const path = join(dir, 'go');
  execFileSync(`${TOOLS}gcc`, [
    '-I',
    __dirname,
    '-nostdlib',
    '-static',
    '-s',
    '-o',
    path,
    join(__dirname, 'go-arm64.s'),
  ]);
  const code = fs.readFileSync(path);
  const probed = resolvedOnArm64(path).probes.map(({ convention, offset }) => [convention, code.readUInt32LE(offset)]);
  const [pushes32, pushes256, returns] = [0xf81e0ffe, 0xf8100ffe, 0xd65f03c0];
  expect(probed).toEqual([
    ['go_read', pushes32],
    ['go_write', pushes256],
    ['go_read_return', returns],
    ['go_read_return', returns],
  ]);
});

test('a machine of another kind, where only an emulator could map the file, sets no probe in it', () => {
  expect(resolved(programBy(TOOLS, []).path)).toMatchObject({ probes: [], doubts: ['it is not an x86-64 ELF file'] });
});

test('damage never puts a probe inside an instruction, and is at worst an ElfError', () => {
  const whole = fs.readFileSync(programBy(TOOLS, [...LIKE_BUN, '-fno-unwind-tables']).path);
  const counts = new Set<number>();
  // The headers, the code and its strings.
  fuzz(damaged(whole, IN_PLACE, fc.nat(4096)), 400, (content) => {
    try {
      const { addresses } = resolvedOnArm64(written('damaged', content));
      counts.add(addresses.length);
      expect(addresses.filter((address) => address % 4 !== 0)).toEqual([]);
    } catch (error) {
      if (!(error instanceof ElfError)) throw error;
    }
  });
  expect(counts).toContain(6);
});
