/** The imported presets, each `<name>/preset.json` and `<name>/files/`, and the whitelist. */
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { writeAtomicSync } from '../model/atomic-write';
import { sha256Hex } from '../model/sha256';
import { checkName, checkPath, type Source } from './source';
import type { Tree } from './tree';

const MANIFEST = 'preset.json';
/** No preset's name starts with a dot. */
const WHITELIST = '.whitelist';

const presetSchema = z.object({
  name: z.string(),
  source: z.string(),
  ref: z.string().optional(),
  path: z.string().optional(),
  commit: z.string().optional(),
  trust: z.number(),
  risk: z.string(),
  imported: z.string(),
  uid: z.number(),
  policies: z.array(z.string()),
  files: z.array(z.object({ path: z.string(), sha256: z.string() })),
});
export type Preset = z.output<typeof presetSchema>;

export function defaultStore(): string {
  if (process.getuid?.() === 0) return '/etc/agentknox/presets';
  return join(process.env.XDG_DATA_HOME || join(homedir(), '.local/share'), 'agentknox/presets');
}

function writeNew(path: string, content: Buffer | string): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, content, { flag: 'wx' });
}

export function readPreset(store: string, name: string): Preset | undefined {
  checkName(name);
  const path = join(store, name, MANIFEST);
  if (!fs.existsSync(path)) return undefined;
  try {
    return presetSchema.parse(JSON.parse(fs.readFileSync(path, 'utf8')));
  } catch (cause) {
    throw new Error(`${path} cannot be read. Remove its folder and import the preset again`, { cause });
  }
}

export function listPresets(store: string): Preset[] {
  const names = fs.existsSync(store) ? fs.readdirSync(store).sort() : [];
  return names
    .filter((name) => fs.existsSync(join(store, name, MANIFEST)) && !name.startsWith('.'))
    .flatMap((name) => readPreset(store, name) ?? []);
}

/** Writes the whole preset, and only then puts it in the place of an earlier one. */
export function savePreset(store: string, facts: Omit<Preset, 'files'>, tree: Tree): Preset {
  const preset = { ...facts, files: [...tree.files].map(([path, { bytes }]) => ({ path, sha256: sha256Hex(bytes) })) };
  const target = join(store, facts.name);
  fs.mkdirSync(store, { recursive: true });
  const work = fs.mkdtempSync(join(store, '.import-'));
  try {
    for (const [path, { bytes }] of tree.files) writeNew(join(work, 'new/files', path), bytes);
    writeNew(join(work, 'new', MANIFEST), `${JSON.stringify(preset, undefined, 2)}\n`);
    if (fs.existsSync(join(target, MANIFEST))) fs.renameSync(target, join(work, 'old'));
    fs.renameSync(join(work, 'new'), target);
  } finally {
    fs.rmSync(work, { recursive: true, force: true });
  }
  return preset;
}

/** Copies files that are as they were audited, and overwrites nothing. A policy folder is flat, so policies get flat names. */
export function exportPreset(store: string, name: string, folder: string, onlyPolicies: boolean): string[] {
  const preset = readPreset(store, name);
  if (!preset) throw new Error(`no preset "${name}" is in ${store}. \`akctl preset list\` lists them`);
  const chosen = preset.files.filter(({ path }) => !onlyPolicies || preset.policies.includes(path));
  if (chosen.length === 0) throw new Error(`the preset "${name}" has no policy`);
  const copies = new Map<string, Buffer>();
  for (const { path, sha256 } of chosen) {
    checkPath(path);
    const bytes = fs.readFileSync(join(store, name, 'files', path));
    if (sha256Hex(bytes) !== sha256)
      throw new Error(`${path} has changed since it was audited. Import "${name}" again`);
    const parts = onlyPolicies ? [`preset-${name}-${path.replaceAll('/', '-')}`] : path.split('/');
    const target = join(folder, ...parts);
    const found = parts.map((_, at) =>
      fs.lstatSync(join(folder, ...parts.slice(0, at + 1)), { throwIfNoEntry: false }),
    );
    if (found.at(-1) ?? copies.has(target)) throw new Error(`${target} exists already. Nothing was exported`);
    if (found.some((stats) => stats?.isSymbolicLink()))
      throw new Error(`${target} is behind a symbolic link. Nothing was exported`);
    copies.set(target, bytes);
  }
  for (const [target, bytes] of copies) writeNew(target, bytes);
  return [...copies.keys()];
}

/** One source a line. */
export function readWhitelist(store: string): string[] {
  const path = join(store, WHITELIST);
  const lines = fs.existsSync(path) ? fs.readFileSync(path, 'utf8').split('\n') : [];
  return lines.map((line) => line.trim()).filter(Boolean);
}

export function writeWhitelist(store: string, sources: string[]): void {
  fs.mkdirSync(store, { recursive: true });
  writeAtomicSync(join(store, WHITELIST), sources.map((source) => `${source}\n`).join(''), { mode: 0o644 });
}

export function isWhitelisted(store: string, { id, github }: Source): boolean {
  return readWhitelist(store).some((entry) => entry === id || (github !== undefined && entry === `${dirname(id)}/*`));
}
