/**
 * To mirror a path is to spell each of its components backwards: `/ab/c.json` becomes `/ba/nosj.c`.
 *
 * Read forwards, `*-????????.json` could begin at any dash, and the automaton needs a state for every arrangement of
 * dashes. Mirrored, it has only one place to begin. Slashes stay where they were, so the state after a directory's name
 * still tells what can match below it.
 */
import { START } from '../../model/generated/bpf';
import type { Pattern } from './graph';
import { ANYTHING, choice, SLASH, type Step } from './steps';

const MAX_SPELLINGS = 16;
const STAR: Step = { kind: 'star' };
const SEGMENTS: Step = { kind: 'segments', separator: SLASH };

/**
 * Patterns that match a mirrored text exactly when this one matches the text itself; or undefined if there are none.
 * The kernel reads arguments piece by piece, so it can mirror only paths and programs' names.
 */
export function mirrored(pattern: Pattern): Pattern[] | undefined {
  const isName = pattern.start === START.PROGRAM;
  if (!isName && pattern.start > START.BY_WORKSPACE) return undefined;
  if (!isName && pattern.steps.some(mayBeSlash)) return undefined;
  const spellings = isName
    ? [pattern.steps.map((step) => (kindOf(step) === 'anything' ? STAR : step))]
    : byComponents(pattern.steps);
  return spellings?.map((steps) => ({ ...pattern, steps: mirrorComponents(steps) }));
}

function kindOf(step: Step | undefined): string | undefined {
  return typeof step === 'object' ? step.kind : undefined;
}

function mayBeSlash(step: Step): boolean {
  if (typeof step === 'number' || step.kind !== 'choice') return false;
  return step.sequences.flat().some(([low, high]) => low <= SLASH && SLASH <= high);
}

/** The same pattern, spelled so that a wildcard which crosses slashes stands only where a component begins. */
function byComponents(steps: Step[]): Step[][] | undefined {
  let spellings: Step[][] = [[]];
  for (const [index, step] of steps.entries()) {
    const begins = index === 0 || steps[index - 1] === SLASH || kindOf(steps[index - 1]) === 'segments';
    const tail = index === steps.length - 1 ? [ANYTHING] : [SEGMENTS, STAR];
    let ways = [[step]];
    if (kindOf(step) === 'anything') ways = begins ? [tail] : [[STAR], [STAR, SLASH, ...tail]];
    if (kindOf(step) === 'segments' && !begins) ways = [[], [STAR, SLASH, step]];
    spellings = spellings.flatMap((head) => ways.map((way) => [...head, ...way]));
    if (spellings.length > MAX_SPELLINGS) return undefined;
  }
  return spellings;
}

function mirrorComponents(steps: Step[]): Step[] {
  const result: Step[] = [];
  let component = 0;
  for (const step of steps) {
    if (step === SLASH || kindOf(step) === 'segments' || kindOf(step) === 'anything') component = result.push(step);
    else result.splice(component, 0, backwards(step));
  }
  return result;
}

function backwards(step: Step): Step {
  if (typeof step === 'number' || step.kind !== 'choice') return step;
  return choice(step.sequences.map((ranges) => ranges.toReversed()));
}
