import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { DEFAULT_STATE_DIR } from '../../control/address';
import { leaveAudit } from '../../export/audit-trail';
import { printable } from '../../model/printable';
import { type Review, reviewSource } from '../../presets/review';
import { checkName, defaultName, parseSource } from '../../presets/source';
import * as presets from '../../presets/store';
import { printJson, printLines, printProblem, printResult, printTable } from '../output';

const FINDINGS_SHOWN = 100;
const ORDER = ['high', 'medium', 'low'];

export interface PresetFlags {
  json?: boolean;
  store?: string;
  stateDir?: string;
  ref?: string;
  path?: string;
  name?: string;
  autoConfirm?: boolean;
  acknowledgeRisk?: boolean;
  policies?: boolean;
}

const storeOf = ({ store }: PresetFlags): string => resolve(store ?? presets.defaultStore());

function describe(review: Review): string[] {
  const { source, commit, files, policies, findings, reputation, scores } = review;
  const gravest = findings.toSorted((a, b) => ORDER.indexOf(a.severity) - ORDER.indexOf(b.severity));
  return [
    `${source}${commit ? ` at ${commit}` : ''}: files: ${files.length}, policies among them: ${policies.length}`,
    ...review.left_out.map(({ file, cause }) => `${file}: left out: ${cause}`),
    ...gravest
      .slice(0, FINDINGS_SHOWN)
      .map(({ file, line, severity, text }) => `${file}:${line}: ${severity}: ${text}`),
    `findings: ${findings.length}${findings.length > FINDINGS_SHOWN ? ', all of which --json lists' : ''}`,
    'unknown' in reputation
      ? `stars and age are unknown: ${reputation.unknown}`
      : `stars: ${reputation.stars}, days old: ${reputation.age_days}${reputation.archived ? ', ARCHIVED' : ''}`,
    `trust ${review.trust} (audit ${scores.audit}, stars ${scores.stars}, age ${scores.age})` +
      `${review.whitelisted ? ', whitelisted' : ''}: ${review.risk} risk`,
  ];
}

/** The host's audit records cover root's store. Another user's is their own, unless they name a state directory. */
function record({ stateDir, store }: PresetFlags, action: string, detail: Record<string, unknown>): void {
  const ofHost = store === undefined && process.getuid?.() === 0;
  const dir = stateDir ?? (ofHost && existsSync(DEFAULT_STATE_DIR) ? DEFAULT_STATE_DIR : undefined);
  try {
    if (dir) leaveAudit(dir, { action, detail: { ...detail, sudo_user: process.env.SUDO_USER } });
  } catch (error) {
    printProblem(`this was done, but is missing from the audit records: ${(error as Error).message}`);
  }
}

async function confirmed(question: string): Promise<boolean> {
  process.stderr.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const answer = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!process.stdin.isTTY) process.stderr.write('\n');
  return /^y(es)?$/i.test(String(answer.value).trim());
}

export async function presetAudit(flags: PresetFlags, source: string): Promise<number> {
  const { review } = await reviewSource(parseSource(source), { ...flags, store: storeOf(flags) });
  printResult(flags, review, ...describe(review));
  return review.risk === 'high' ? 1 : 0;
}

export async function presetImport(flags: PresetFlags, given: string): Promise<void> {
  const [store, source, { ref, path }] = [storeOf(flags), parseSource(given), flags];
  const name = flags.name ?? defaultName(source);
  checkName(name);
  const earlier = presets.readPreset(store, name);
  if (earlier && (earlier.source !== source.id || earlier.path !== path)) {
    throw new Error(`the preset "${name}" is from ${join(earlier.source, earlier.path ?? '')}. Choose another --name`);
  }
  const { review, tree } = await reviewSource(source, { store, ref, path });
  const { commit, trust, risk, policies } = review;
  process.stderr.write(`${describe(review).map(printable).join('\n')}\n`);
  if (!flags.acknowledgeRisk) {
    if (risk === 'high') throw new Error('the risk is high, so nothing was imported. --acknowledge-risk imports it');
    if (!(flags.autoConfirm && risk === 'low') && !(await confirmed(`Import it as "${name}", at ${risk} risk?`))) {
      throw new Error('it was not confirmed, so nothing was imported');
    }
  }
  const facts = { name, source: source.id, ref, path, commit, trust, risk };
  const by = { imported: new Date().toISOString(), uid: process.getuid?.() ?? 0 };
  const preset = presets.savePreset(store, { ...facts, ...by, policies }, tree);
  record(flags, 'preset.import', facts);
  printResult(
    flags,
    preset,
    `imported ${name} to ${join(store, name, 'files')}. \`akctl preset export\` puts it to use`,
  );
}

export function presetList(flags: PresetFlags): void {
  const all = presets.listPresets(storeOf(flags));
  if (flags.json) return printJson(all);
  if (all.length === 0) return printLines('no presets');
  printTable([
    ['NAME', 'SOURCE', 'COMMIT', 'RISK', 'IMPORTED'],
    ...all.map(({ name, source, commit, risk, imported }) => [
      name,
      source,
      commit?.slice(0, 12) ?? '-',
      risk,
      imported,
    ]),
  ]);
}

export function presetExport(flags: PresetFlags, name: string, folder: string): void {
  const written = presets.exportPreset(storeOf(flags), name, folder, flags.policies ?? false);
  printResult(flags, written, ...written);
}

export function whitelistList(flags: PresetFlags): void {
  const sources = presets.readWhitelist(storeOf(flags));
  printResult(flags, sources, ...(sources.length > 0 ? sources : ['no trusted sources']));
}

export function whitelistAdd(flags: PresetFlags, given: string): void {
  const { id } = parseSource(given);
  presets.writeWhitelist(storeOf(flags), [...new Set([...presets.readWhitelist(storeOf(flags)), id])]);
  record(flags, 'preset.whitelist.add', { source: id });
  whitelistList(flags);
}

export function whitelistRemove(flags: PresetFlags, given: string): void {
  const sources = presets.readWhitelist(storeOf(flags));
  // A folder that has gone can only be named as it is listed.
  const id = sources.includes(given) ? given : parseSource(given).id;
  if (!sources.includes(id)) throw new Error(`${id} is not on the whitelist`);
  presets.writeWhitelist(
    storeOf(flags),
    sources.filter((source) => source !== id),
  );
  record(flags, 'preset.whitelist.remove', { source: id });
  whitelistList(flags);
}
