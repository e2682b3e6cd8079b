/** Decodes functions, and finds what refers to an address. */
import { ARM64 } from './arm64';
import { type Elf, ElfError } from './elf';
import { frameAt } from './frames';
import type { InstructionSet, Step } from './instruction-set';
import { MAX_MATCHES, windows } from './search';
import { X86 } from './x86';

const LONGEST_FUNCTION = 1 << 16;
const SEARCH_BACK = 1 << 13;
const PROLOGUES_TRIED = 4;
const MAX_FUNCTIONS = 512;

export interface Routine {
  start: number;
  steps: Step[];
}

const instructionsOf = ({ machine }: Elf): InstructionSet => (machine === 'arm64' ? ARM64 : X86);

/** Every instruction between the bounds, in order. None unless they fill that space exactly. */
export function sweep(elf: Elf, start: number, end: number): Step[] {
  const steps: Step[] = [];
  if (end <= start || end - start > LONGEST_FUNCTION) return steps;
  instructionsOf(elf).decoding(elf.load(start, end - start), start, (stepAt) => {
    for (let step = stepAt(start); step; step = stepAt(step.next)) steps.push(step);
  });
  return steps.at(-1)?.next === end ? steps : [];
}

/** The instructions that control can reach from the start. A prologue further on belongs to another function. */
function walk(elf: Elf, start: number): Step[] {
  const code = elf.load(start, LONGEST_FUNCTION);
  const steps = new Map<number, Step>();
  const { decoding, isPrologue } = instructionsOf(elf);
  decoding(code, start, (stepAt) => {
    const pending = [start];
    for (let address = pending.pop(); address !== undefined; address = pending.pop()) {
      const step = steps.has(address) ? undefined : stepAt(address);
      if (!step || (address > start && isPrologue(code, address - start))) continue;
      steps.set(address, step);
      if (step.flow === 'on' || step.flow === 'call' || step.flow === 'branch') pending.push(step.next);
      if (step.target !== undefined && step.flow !== 'call') pending.push(step.target);
    }
  });
  return [...steps.values()];
}

/** Whether one of the routine's instructions ends with the four bytes at `operand`. */
function holds({ steps }: Routine, operand: number): boolean {
  return steps.some(({ next }) => next === operand + 4);
}

function routineByFrame(elf: Elf, operand: number): Routine | undefined {
  const frame = frameAt(elf, operand);
  return frame?.isEntry ? { start: frame.start, steps: sweep(elf, frame.start, frame.end) } : undefined;
}

function routineByPrologue(elf: Elf, operand: number): Routine | undefined {
  const section = elf.code.find(({ address, size }) => operand >= address && operand < address + size);
  const from = Math.max(section?.address ?? operand, operand - SEARCH_BACK);
  const before = elf.load(from, operand - from);
  const { isPrologue } = instructionsOf(elf);
  for (let at = before.length - 1, tries = 0; at >= 0 && tries < PROLOGUES_TRIED; at--) {
    if (!isPrologue(before, at)) continue;
    tries++;
    const routine = { start: from + at, steps: walk(elf, from + at) };
    if (holds(routine, operand)) return routine;
  }
  return undefined;
}

/** The functions that hold the operands, each once. */
export function routinesAround(elf: Elf, operands: number[]): Routine[] {
  const routines: Routine[] = [];
  for (const operand of operands.slice(0, MAX_FUNCTIONS)) {
    if (routines.some((routine) => holds(routine, operand))) continue;
    const routine = frameAt(elf, operand) ? routineByFrame(elf, operand) : routineByPrologue(elf, operand);
    if (routine && holds(routine, operand)) routines.push(routine);
  }
  return routines;
}

/** Where the code seems to load each target's address. Only decoding can tell that those bytes are an operand. */
export function findReferences(elf: Elf, targets: number[]): (target: number) => number[] {
  if (targets.length > MAX_MATCHES) throw new ElfError('it repeats the marks of a TLS library too often');
  const found = new Map(targets.map((target) => [target, new Set<number>()]));
  for (const window of targets.length ? windows(elf, elf.code) : [])
    instructionsOf(elf).noteLoads(window, found, elf.fixed);
  return (target) => [...(found.get(target) ?? [])].slice(0, MAX_MATCHES);
}

/** Those of the addresses that the code calls directly. */
export function findCalled(elf: Elf, addresses: number[]): number[] {
  const found = new Map(addresses.map((address) => [address, new Set<number>()]));
  const called = (): number[] => addresses.filter((address) => found.get(address)?.size);
  for (const window of addresses.length ? windows(elf, elf.code) : []) {
    instructionsOf(elf).noteCalls(window, found);
    if (called().length === addresses.length) break;
  }
  return called();
}
