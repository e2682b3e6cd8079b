import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { type Elf, openElf } from '../../../src/capture/tls/elf';
import { dir, LIBSSL, LIKE_BUN, program, resolved, written } from '../tls/programs';
import { damaged, fuzz, IN_PLACE } from './mutate';

function goProgram(): string {
  execFileSync('gcc', [
    '-I',
    join(__dirname, '../tls'),
    '-nostdlib',
    '-static',
    '-s',
    '-o',
    join(dir, 'go'),
    join(__dirname, 'go.s'),
  ]);
  return join(dir, 'go');
}

function inspect<T>(path: string, read: (elf: Elf) => T): T {
  const fd = fs.openSync(path, 'r');
  try {
    return read(openElf(fd));
  } finally {
    fs.closeSync(fd);
  }
}

test.each([
  ['a position-independent program', () => program().path, 6, 400],
  ['a program that is fixed in place', () => program(...LIKE_BUN).path, 6, 400],
  ['a Go program', goProgram, 3, 400],
  ['OpenSSL', () => LIBSSL, 4, 40],
])('damage to %s never throws, and never puts a probe outside its code', (_, build, whole, runs) => {
  const path = build();
  const sections = inspect(path, (elf) => elf.sections.filter(({ size }) => size > 0));
  const places = fc.oneof(...sections.map(({ offset, size }) => fc.integer({ min: offset, max: offset + size })));
  const counts = new Set<number>();
  fuzz(damaged(fs.readFileSync(path), IN_PLACE, places), runs, (content) => {
    const file = written('damaged', content);
    const { probes } = resolved(file);
    counts.add(probes.length);
    for (const { offset } of probes) expect(inspect(file, (elf) => elf.codeAddressOf(offset))).toBeDefined();
  });
  expect([...counts]).toEqual(expect.arrayContaining([0, whole]));
});
