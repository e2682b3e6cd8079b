import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Overrides } from '../../../src/model/probes';
import { resolveFile } from '../../../src/capture/tls/cache';
import { offsetsOf } from '../../../src/capture/tls/plan';

export const dir = fs.mkdtempSync(join(tmpdir(), 'agentknox-tls-'));
afterAll(() => fs.rmSync(dir, { recursive: true }));

export const LIBSSL = '/usr/lib/x86_64-linux-gnu/libssl.so.3';
export const BUILD_ID = '0123456789abcdef';
/** As Bun is built: at a fixed address, with frame pointers and no unwinder's table. */
export const LIKE_BUN = ['-fno-pie', '-no-pie', '-fno-omit-frame-pointer', '-fno-asynchronous-unwind-tables'];

let built = 0;

export const program = (...flags: string[]) => programBy('', flags);

/** A stripped program, and the file offset of each of its functions by the linker's account. `tools` is gcc's prefix. */
export function programBy(tools: string, flags: string[]) {
  const path = join(dir, `program-${++built}`);
  const common = ['-O1', '-fno-builtin', '-fno-shrink-wrap', '-fcf-protection=none', `-Wl,--build-id=0x${BUILD_ID}`];
  execFileSync(`${tools}gcc`, [...common, ...flags, '-o', path, join(__dirname, 'libraries.c')]);
  const listing = execFileSync(`${tools}objdump`, ['-dF', path], { encoding: 'utf8' });
  const functions = [...listing.matchAll(/^\w+ <(\w+)> \(File Offset: (\w+)\)/gm)];
  execFileSync(`${tools}strip`, [path]);
  return { path, at: Object.fromEntries(functions.map(([, name, offset]) => [name, Number(offset)])) };
}

export function resolved(path: string, overrides: Partial<Overrides> = {}) {
  const cacheDir = join(dir, 'cache');
  const found = resolveFile({ path, cacheDir, overrides: { offsets: {}, signatures: [], ...overrides } });
  return { ...found, offsets: offsetsOf(found.probes) };
}

export function written(name: string, content: string | Buffer): string {
  fs.writeFileSync(join(dir, name), content);
  return join(dir, name);
}
