/** Writes entries for the offset DB, or `signatures.json`. */
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { writeAtomicSync } from '../../model/atomic-write';
import { printable } from '../../model/printable';
import type { Overrides, Probe, Resolution } from '../../model/probes';
import { type Elf, ElfError, openElf } from '../../capture/tls/elf';
import { codeMappings } from '../../capture/tls/mappings';
import { BUILD_ID, readOffsetDb, readSignatureFile, SIGNATURE_BYTES } from '../../capture/tls/overrides';
import { findPattern } from '../../capture/tls/patterns';
import { offsetsOf } from '../../capture/tls/plan';
import { OVERRIDABLE, resolve } from '../../capture/tls/resolve';

export interface OffsetDbFlags {
  set?: string;
  pid?: string;
  binary?: string;
  out?: string;
  signatures?: boolean;
  siglen: string;
}

type Entries = Record<string, Record<string, unknown>>;

/** `handshake` is kept, and never probed. */
const NAMES = [...OVERRIDABLE, 'handshake'];

function parseEntry(text: string): Overrides['offsets'] {
  const [buildId = '', pairs = ''] = text.split(/:(.*)/s).map((part) => part.trim());
  if (!BUILD_ID.test(buildId) || !pairs) throw new Error('--set takes <build-id in hex>:<name>=<hex offset>,...');
  const offsets = pairs.split(',').map((pair): [string, number] => {
    const [name = '', value = ''] = pair.split(/=(.*)/s).map((part) => part.trim());
    if (!NAMES.includes(name)) throw new Error(`unknown offset name "${name}". Use one of ${NAMES.join(', ')}`);
    if (!/^(0x)?[0-9a-f]{1,12}$/i.test(value)) throw new Error(`the offset of ${name} must be in hex, not "${value}"`);
    return [name, parseInt(value, 16)];
  });
  return { [buildId.toLowerCase()]: Object.fromEntries(offsets) };
}

function examine<T>(path: string, use: (found: Resolution, elf: Elf) => T): T {
  if (!fs.statSync(path).isFile()) throw new ElfError('it is not a regular file');
  const fd = fs.openSync(path, 'r');
  try {
    const elf = openElf(fd);
    return use(resolve(elf), elf);
  } finally {
    fs.closeSync(fd);
  }
}

function fromBinary(path: string, make: (found: Resolution, elf: Elf) => Entries): Entries {
  try {
    return examine(path, (found, elf) => {
      if (!found.probes.length) throw new Error(found.doubts[0] ?? 'it holds no known TLS library');
      return make(found, elf);
    });
  } catch (error) {
    throw new Error(`${path}: ${(error as Error).message}`, { cause: error });
  }
}

function entryOf({ buildId, probes }: Resolution): Entries {
  if (!buildId) throw new Error('it has no GNU build-id to list it by. Use --signatures');
  return { [buildId]: offsetsOf(probes) };
}

async function fromProcess(pid: string): Promise<Entries> {
  if (!/^[1-9]\d*$/.test(pid)) throw new Error(`--pid takes a process id, not "${pid}"`);
  const entries: Entries = {};
  const mappings = await codeMappings(Number(pid)).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? new Error(`there is no process ${pid}`) : error;
  });
  for (const { path } of mappings) {
    try {
      examine(`/proc/${pid}/root${path}`, (found) => {
        if (found.buildId && found.probes.length) Object.assign(entries, entryOf(found));
      });
    } catch (error) {
      if (!(error instanceof ElfError) && (error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
  }
  if (!Object.keys(entries).length) throw new Error(`process ${pid} has mapped no known TLS library with a build-id`);
  return entries;
}

function providerOf({ convention, tier }: Probe): string {
  if (convention.startsWith('aead_')) return 'aws-lc';
  return tier === 'T6-xref' && !convention.endsWith('_ex') ? 'boringssl' : 'openssl';
}

function signaturesOf({ probes }: Resolution, elf: Elf, length: number): Entries {
  const providers: Record<string, { _offsets: Record<string, number>; [name: string]: unknown }> = {};
  for (const probe of probes.filter(({ convention }) => OVERRIDABLE.includes(convention))) {
    const { convention, offset } = probe;
    const pattern = elf
      .read(offset, length)
      .toString('hex')
      .replace(/..(?!$)/g, '$& ');
    if (findPattern(elf, pattern).length !== 1) {
      throw new Error(`the first ${length} bytes of \`${convention}\` occur elsewhere too. Raise --siglen`);
    }
    const provider = (providers[providerOf(probe)] ??= { _offsets: {} });
    provider[convention] = pattern;
    provider._offsets[convention] = offset;
  }
  if (!Object.keys(providers).length) throw new Error('its TLS library cannot be described by signatures');
  return providers;
}

async function entriesFor({ set, pid, binary, signatures, siglen }: OffsetDbFlags): Promise<Entries> {
  if (signatures) {
    const { min, max } = SIGNATURE_BYTES;
    const length = /^\d+$/.test(siglen) ? Number(siglen) : 0;
    if (length < min || length > max) throw new Error(`--siglen takes a number from ${min} to ${max}`);
    if (binary === undefined) throw new Error('--signatures needs --binary');
    return fromBinary(binary, (found, elf) => signaturesOf(found, elf, length));
  }
  if (set !== undefined) return parseEntry(set);
  if (pid !== undefined) return fromProcess(pid);
  if (binary !== undefined) return fromBinary(binary, entryOf);
  throw new Error('give one of --set, --pid and --binary');
}

/** Replaced in one step, since a daemon may read it at any time. */
function save(path: string, text: string): void {
  const exists = fs.existsSync(path);
  const target = exists ? fs.realpathSync(path) : path;
  fs.mkdirSync(dirname(target), { recursive: true });
  writeAtomicSync(target, text, { mode: exists ? fs.statSync(target).mode : 0o644 });
}

export async function offsetdb(flags: OffsetDbFlags): Promise<number> {
  const { out, signatures } = flags;
  const merged: Entries = out === undefined ? {} : (signatures ? readSignatureFile : readOffsetDb)(out);
  for (const [key, entry] of Object.entries(await entriesFor(flags))) merged[key] = { ...merged[key], ...entry };
  const text = JSON.stringify(merged, undefined, 2);
  if (out !== undefined) save(out, `${text}\n`);
  console.log(text.split('\n').map(printable).join('\n'));
  return 0;
}
