/** What the kernel knows of programs by name: which are agents, which run other code, and their options. */
import { AGENTS } from '../../model/operation';
import { KIND, PLANE, START } from '../../model/generated/bpf';
import { escapeGlob, parseGlob, type GlobMode } from '../../model/glob';
import { VALUE_OPTIONS } from '../options';
import type { Pattern } from './graph';
import { labelOf } from './labels';
import { globSteps, ignoringCase, textSteps } from './steps';

const DEFAULT_SIGNATURES = ['claude', 'codex', 'crush', 'gemini', 'copilot', 'opencode'];

const VERSION = '{,.exe,{,-}[0-9]{,[0-9]}{,.[0-9]*}}';
const AGENT_HOSTS = `{node,nodejs,bun,deno,python}${VERSION}`;
const KINDS: [kind: number, pattern: string][] = [
  [KIND.AGENT_HOST, AGENT_HOSTS],
  [KIND.INTERPRETER, AGENT_HOSTS],
  [KIND.INTERPRETER, `{bash,zsh,ruby,perl,php}${VERSION}`],
  [KIND.INTERPRETER, '{sh,dash,ts-node,tsx,rscript}'],
  [KIND.LOADER, '{ld.so,ld-linux*.so*,ld-musl*,ld-2.*.so}'],
  [KIND.ENV, 'env'],
];

/** An empty list of signatures stands for the agents that AgentKnox knows. */
export function programPatterns(signatures: string[]): Pattern[] {
  return [
    ...(signatures.length > 0 ? signatures : DEFAULT_SIGNATURES).flatMap(signaturePatterns),
    ...KINDS.flatMap(([kind, pattern]) =>
      caseless(pattern, 'name', { start: START.KIND, label: labelOf(PLANE.VALUE, Math.log2(kind)), source: pattern }),
    ),
    ...optionPatterns(),
  ];
}

function signaturePatterns(signature: string): Pattern[] {
  const name = signature.toLowerCase();
  const agent = AGENTS.findIndex((known) => known === (name === 'claude' ? 'claude-code' : name));
  const label = labelOf(PLANE.VALUE, agent < 0 ? AGENTS.indexOf('unknown') : agent);
  const source = `the agent signature ${JSON.stringify(signature)}`;
  return [
    ...caseless(`${escapeGlob(name)}{,.*,-*}`, 'name', { start: START.SIGNATURE, label, source }),
    ...caseless(`**/${escapeGlob(name)}{,.js}{,/**}`, 'path', { start: START.SCRIPT_SIGNATURE, label, source }),
  ];
}

function caseless(glob: string, mode: GlobMode, pattern: Omit<Pattern, 'steps'>): Pattern[] {
  return parseGlob(glob, mode).map((tokens) => ({ ...pattern, steps: ignoringCase(globSteps(tokens)) }));
}

function optionPatterns(): Pattern[] {
  return Object.entries(VALUE_OPTIONS).flatMap(([program, options]) =>
    options.map((option) => ({
      start: START.OPTION,
      steps: textSteps(`${program}\0${option}`),
      label: labelOf(PLANE.VALUE, 0),
      source: `${program} ${option}`,
    })),
  );
}
