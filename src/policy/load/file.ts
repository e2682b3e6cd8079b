/** One policy file, from its bytes to its rules, tests and charts. */
import { closeSync, constants, openSync, readFileSync, statSync } from 'node:fs';
import type { Rule } from '../../model/rule';
import { USERS_DIR } from '../../model/user-store';
import { namesExposure } from '../subject';
import { withLock, withRate } from './authority';
import { perChart, readChart, type PlacedChart } from './chart';
import { diagnostic, type Diagnostic, type Place, type Position, type PlacedRule } from './diagnostic';
import { MAX_FILE_BYTES, readDocuments } from './documents';
import { defined, readSelector, readWhen } from './predicates';
import { chartSchema, kindSchema, policySchema, type PolicyDocument, type TestCase } from './schema';
import { checkKeys, readShape } from './shape';
import { PATH_LISTS, perAgent } from './variables';

export interface PolicyTest extends TestCase {
  position: Position;
  /** Of the policy that holds the test. */
  selector: Rule['selector'];
}

export interface Contents {
  /** Default effects among them. */
  rules: PlacedRule[];
  tests: PolicyTest[];
  charts: PlacedChart[];
  /** When the file last changed. */
  changedMs: number;
}

export interface Reading {
  /** Absent if there is an error among the diagnostics. */
  contents?: Contents;
  diagnostics: Diagnostic[];
}

export function readPolicyFile(file: string): Reading {
  let text: string;
  let changedMs: number;
  try {
    const stats = statSync(file);
    if (!stats.isFile()) return refusal(file, 'not a regular file');
    if (stats.size > MAX_FILE_BYTES) return refusal(file, `the file has ${stats.size} bytes; the limit is 1 MiB`);
    changedMs = stats.ctimeMs;
    text = new TextDecoder('utf-8', { fatal: true }).decode(readBytes(file));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') return refusal(file, 'not UTF-8 text. Save the file as UTF-8');
    return refusal(file, code === 'ENOENT' ? 'no such file or folder' : `cannot be read: ${message}`);
  }
  return parsePolicyText(file, text, changedMs);
}

/** A user owns the folder of their exceptions, and must not have root follow a link from there. */
function readBytes(file: string): Buffer {
  const { O_RDONLY, O_NONBLOCK, O_NOFOLLOW } = constants;
  const fd = openSync(file, O_RDONLY | O_NONBLOCK | (file.startsWith(`${USERS_DIR}/`) ? O_NOFOLLOW : 0));
  try {
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

export function refusal(file: string, message: string): Reading {
  return { diagnostics: [diagnostic({ file, line: 1, column: 1 }, 'error', message)] };
}

export function parsePolicyText(file: string, text: string, changedMs: number): Reading {
  const diagnostics: Diagnostic[] = [];
  const contents: Contents = { rules: [], tests: [], charts: [], changedMs };
  const documents = readDocuments(file, text, diagnostics);
  if (documents.length === 0 && diagnostics.length === 0) return refusal(file, 'the file holds no policy');

  for (const document of documents) {
    const kind = readShape(kindSchema, document)?.kind;
    if (kind === 'AgentKnoxStatechart') {
      checkKeys(chartSchema, document.data, document.place);
      const chart = readShape(chartSchema, document);
      contents.charts.push(...((chart && readChart(chart, document.place)) ?? []));
    } else if (kind) {
      checkKeys(policySchema, document.data, document.place);
      const policy = readShape(policySchema, document);
      if (policy) addPolicy(contents, policy, document.place.at('spec'));
    }
  }
  return diagnostics.some(({ severity }) => severity === 'error') ? { diagnostics } : { contents, diagnostics };
}

function isPlainExposure({ system = {}, semantic, condition }: Rule): boolean {
  const fields = Object.keys({ ...system, ...semantic, ...condition });
  return system.op?.length === 1 && fields.every((field) => ['op', 'path', 'except'].includes(field));
}

function addPolicy(contents: Contents, { metadata, spec }: PolicyDocument, place: Place): void {
  const selector = readSelector(spec, place);
  const shared = { policy: metadata.name, selector, shadow: spec.mode === 'audit' || undefined };
  const add = (rule: Rule, at: Place): void =>
    void contents.rules.push(
      ...perChart(defined(rule))
        .flatMap(perAgent)
        .map((part) => ({ rule: part, position: at.position() })),
    );

  for (const [index, { name, effect, reason, when, rateLimit, addsWorkspace, remember }] of (
    spec.rules ?? []
  ).entries()) {
    const at = place.at('rules', index);
    if (addsWorkspace && (effect !== 'Ask' || !when.system?.path)) {
      at.at('addsWorkspace').report('error', '"addsWorkspace" needs the effect Ask and a "path"');
    }
    if (remember && (effect !== 'Ask' || addsWorkspace)) {
      at.at('remember').report('error', '"remember" needs the effect Ask, and no "addsWorkspace"');
    }
    const flags = {
      locked: spec.locked || undefined,
      trailing: spec.last || undefined,
      addsWorkspace: addsWorkspace || undefined,
      remember: remember || undefined,
    };
    const fields = { name, effect, reason: reason?.trim(), ...flags };
    const rule = withLock({ ...fields, ...shared, origin: 'policy', ...readWhen(when, at.at('when'), PATH_LISTS) }, at);
    if (namesExposure(rule) && (rateLimit ?? !isPlainExposure(rule))) {
      at.report(
        'error',
        'a rule on "op: expose" takes no other op, no rate, and no field but "path", "dir" and "except"',
      );
    }
    for (const part of withRate(rule, rateLimit, at)) add(part, at);
  }
  if (spec.defaultEffect && spec.defaultEffect !== 'Allow') {
    const effect = spec.locked && spec.defaultEffect === 'Ask' ? 'Block' : spec.defaultEffect;
    add({ name: 'default', effect, ...shared, origin: 'default' }, place.at('defaultEffect'));
  }
  for (const [index, test] of (spec.tests ?? []).entries()) {
    contents.tests.push({ ...test, selector, position: place.at('tests', index).position() });
  }
}
