/** What the kernel knows of programs by name: which are agents, which run other code, and their options. */
import { catalog } from '../../agents/catalog';
import { AGENT_HOSTS, type Patterns, signatures, VERSION_SUFFIX } from '../../agents/recognise';
import { TABLE_LIMIT } from '../../model/generated/bpf';
import { KIND, PLANE, START } from '../../model/generated/bpf';
import { parseGlob, type GlobMode } from '../../model/glob';
import { VALUE_OPTIONS } from '../options';
import type { Pattern } from './graph';
import { labelOf } from './labels';
import { globSteps, ignoringCase, textSteps } from './steps';

const KINDS: [kind: number, pattern: string][] = [
  [KIND.AGENT_HOST, AGENT_HOSTS],
  [KIND.INTERPRETER, AGENT_HOSTS],
  [KIND.INTERPRETER, `{bash,zsh,ruby,perl,php}${VERSION_SUFFIX}`],
  [KIND.INTERPRETER, '{sh,dash,ts-node,tsx,rscript}'],
  [KIND.LOADER, '{ld.so,ld-linux*.so*,ld-musl*,ld-2.*.so}'],
  [KIND.ENV, 'env'],
];

/** `detected` is the setting `agentSignatures`. */
export function programPatterns(detected: string[]): Pattern[] {
  return [
    ...signatures(detected).flatMap(({ agent, starts, owns }) => {
      const number = catalog().numbers.indexOf(agent);
      return [
        ...signaturePatterns(agent, starts, number),
        ...signaturePatterns(agent, owns, TABLE_LIMIT.AGENT_SLOTS + number),
      ];
    }),
    ...KINDS.flatMap(([kind, pattern]) =>
      caseless(pattern, 'name', { start: START.KIND, label: labelOf(PLANE.VALUE, Math.log2(kind)), source: pattern }),
    ),
    ...optionPatterns(),
  ];
}

/** The kernel reads the low half of the value as `starts`, and the high half as `owns`. */
function signaturePatterns(agent: string, { programs, scripts }: Patterns, bit: number): Pattern[] {
  const from = (start: number) => (glob: string) =>
    caseless(glob, 'path', {
      start,
      label: labelOf(PLANE.VALUE, bit),
      source: `${JSON.stringify(glob)}, which recognises the agent ${JSON.stringify(agent)}`,
    });
  return [...programs.flatMap(from(START.SIGNATURE)), ...scripts.flatMap(from(START.SCRIPT_SIGNATURE))];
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
