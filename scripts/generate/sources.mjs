import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { bundle } from '../bundle.mjs';
import { Failure, ROOT } from '../shell.mjs';
import { rpcTypes } from './rpc.mjs';

async function bpfMirrors() {
  await bundle('src/kernel-maps/mirrors.ts', '.cache/mirrors.js');
  const require = createRequire(import.meta.url);
  const { BpfObject } = require('../../build/agentknox.node');
  const mirrors = require('../../.cache/mirrors.js').mirrorsOf(new BpfObject(join(ROOT, 'build/agentknox.bpf.o')));
  return Object.entries(mirrors).map(([name, mirror]) => `export const ${name} = ${JSON.stringify(mirror)};`);
}

async function source(from, declarations) {
  const text = [`// Written by \`npm run generate\` from ${from}. Do not edit.`, ...declarations].join('\n\n');
  return format(text, { ...(await resolveConfig(join(ROOT, 'package.json'))), parser: 'typescript' });
}

/** What makes each generated file, by its path. They are committed, so that a fresh clone type-checks with no build. */
export const SOURCES = {
  'src/model/generated/bpf.ts': async () => source('the types that bpf/mirrors.h lists', await bpfMirrors()),
  'src/control/generated/rpc.ts': () => source('proto/', rpcTypes()),
};

/** Throws if a committed file is not what the generator would write now. */
export async function checkCurrent(path) {
  if (readFileSync(join(ROOT, path), 'utf8') === (await SOURCES[path]())) return;
  throw new Failure(`${path} is out of date. Run: npm run generate`);
}
