/** Examines a preset's files: policies by what their rules do, and everything else as instructions. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Rule } from '../model/rule';
import { refuses } from '../model/verdict';
import { decide, type LoadedPolicies, loadPolicies, namesExposure } from '../policy';
import { type Grave, graveOperations, SESSION } from './grave';
import { type PresetFinding, hiddenUnicode, riskyText } from './text-audit';
import type { Tree } from './tree';

/** The first match decides, so Audit and Alert pass a later Block just as Allow does. */
function widening(rule: Rule): Pick<PresetFinding, 'severity' | 'text'> | undefined {
  if (refuses(rule.effect) || rule.shadow || rule.event || rule.origin !== 'policy') return undefined;
  // Whatever else the rule asks for, its author can arrange.
  const system = { ...rule.system, by: undefined, process: undefined, preexisting: undefined, content: undefined };
  const bare: Rule = {
    name: rule.name,
    policy: '',
    origin: 'policy',
    effect: 'Block',
    selector: { agents: ['*'] },
    system,
  };
  const lets = ([, operation]: Grave): boolean =>
    decide({ version: '', rules: [bare] }, SESSION, operation).effect === 'Block';
  const [grave] = (rule.system && graveOperations().find(lets)) ?? [];
  const named = `rule "${rule.name}" (${rule.effect})`;
  if (grave) return { severity: 'high', text: `${named} lets an agent ${grave}` };
  if (namesExposure(rule)) return { severity: 'high', text: `${named} lets secret values reach the model` };
  if (rule.locked) return { severity: 'high', text: `${named} is locked, so it comes before your own Block rules` };
  return { severity: rule.effect === 'Allow' ? 'medium' : 'low', text: `${named} passes any later Block rule` };
}

function loadAlone(bytes: Buffer): LoadedPolicies {
  const folder = mkdtempSync(join(tmpdir(), 'agentknox-preset-'));
  try {
    writeFileSync(join(folder, 'policy.yaml'), bytes);
    return loadPolicies({ paths: [folder], builtins: [], partial: true });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** A policy names dangerous things in order to refuse them. Only its rules' names and reasons reach an agent. */
function auditPolicy(file: string, { files }: LoadedPolicies): PresetFinding[] {
  return (files[0]?.contents?.rules ?? []).flatMap(({ rule, position: { line } }): PresetFinding[] => {
    const widens = widening(rule);
    const told = `${rule.name}: ${rule.reason ?? ''}`;
    const said = [...riskyText(file, told), ...hiddenUnicode(file, told)].map((found) => ({ ...found, line }));
    return widens ? [{ ...widens, kind: 'widens-access', file, line }, ...said] : said;
  });
}

/** `policies` are the files that load as policies or charts. */
export function auditTree({ files }: Tree): { findings: PresetFinding[]; policies: string[] } {
  const policies: string[] = [];
  const findings = [...files].flatMap(([file, { bytes, text }]): PresetFinding[] => {
    const hidden = hiddenUnicode(file, text);
    const loaded = /\.ya?ml$/i.test(file) ? loadAlone(bytes) : undefined;
    const inForce = loaded?.set.rules.length ? auditPolicy(file, loaded) : undefined;
    if (inForce) policies.push(file);
    // Under a key that the loader ignores, a policy can carry instructions for some other reader.
    const fault = loaded?.diagnostics.find(
      ({ severity, message }) => severity === 'error' || message.startsWith('unknown key'),
    );
    if (inForce && !fault) return [...hidden, ...inForce];
    const invalid: PresetFinding[] =
      fault && (inForce ?? /kind\W+AgentKnox/i.test(text))
        ? [{ severity: 'medium', kind: 'invalid', file, line: fault.line, text: fault.message }]
        : [];
    return [...hidden, ...invalid, ...(inForce ?? []), ...riskyText(file, text)];
  });
  return { findings, policies };
}
