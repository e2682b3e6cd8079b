/** Decodes functions. */
import { Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register } from 'iced-x86';
import type { Elf } from './elf';
import { frameAt } from './frames';

const LONGEST_FUNCTION = 1 << 16;
/** `push rbp; mov rbp, rsp` */
const PROLOGUE = Buffer.from('554889e5', 'hex');
const SEARCH_BACK = 1 << 13;
const PROLOGUES_TRIED = 4;
const MAX_FUNCTIONS = 512;

export interface Step {
  address: number;
  next: number;
  flow: 'on' | 'call' | 'branch' | 'jump' | 'return' | 'stop';
  /** Of a direct call or jump. */
  target?: number;
  /** What a `mov` puts into a 32-bit register, and whether that is the third argument's. */
  constant?: { value: number; third: boolean };
  /** It compares something with Go's stack limit. */
  checksStack: boolean;
}

export interface Routine {
  start: number;
  steps: Step[];
}

const FLOWS = new Map<number, Step['flow']>([
  [FlowControl.Next, 'on'],
  [FlowControl.IndirectCall, 'on'],
  [FlowControl.Call, 'call'],
  [FlowControl.ConditionalBranch, 'branch'],
  [FlowControl.UnconditionalBranch, 'jump'],
  [FlowControl.Return, 'return'],
]);

/** Calls `visit` with a function that decodes the instruction at an address, or returns undefined if there is none. */
function decoding(code: Buffer, start: number, visit: (stepAt: (address: number) => Step | undefined) => void): void {
  const decoder = new Decoder(64, code, DecoderOptions.None);
  const instruction = new Instruction();
  try {
    visit((address) => {
      if (address < start || address >= start + code.length) return undefined;
      decoder.position = address - start;
      decoder.ip = BigInt(address);
      decoder.decodeOut(instruction);
      if (instruction.isInvalid) return undefined;
      const { mnemonic } = instruction;
      const loads = mnemonic === Mnemonic.Mov && instruction.op0Kind === OpKind.Register;
      return {
        address,
        next: address + instruction.length,
        flow: FLOWS.get(instruction.flowControl) ?? 'stop',
        target: instruction.op0Kind === OpKind.NearBranch64 ? Number(instruction.nearBranchTarget) : undefined,
        constant:
          loads && instruction.op1Kind === OpKind.Immediate32
            ? { value: instruction.immediate32, third: instruction.op0Register === Register.EDX }
            : undefined,
        checksStack: mnemonic === Mnemonic.Cmp && instruction.memoryBase === Register.R14,
      };
    });
  } finally {
    instruction.free();
    decoder.free();
  }
}

/** Every instruction between the bounds, in order. None unless they fill that space exactly. */
export function sweep(elf: Elf, start: number, end: number): Step[] {
  const steps: Step[] = [];
  if (end <= start || end - start > LONGEST_FUNCTION) return steps;
  decoding(elf.load(start, end - start), start, (stepAt) => {
    for (let step = stepAt(start); step; step = stepAt(step.next)) steps.push(step);
  });
  return steps.at(-1)?.next === end ? steps : [];
}

/** The instructions that control can reach from the start. A prologue further on belongs to another function. */
function walk(elf: Elf, start: number): Step[] {
  const code = elf.load(start, LONGEST_FUNCTION);
  const steps = new Map<number, Step>();
  decoding(code, start, (stepAt) => {
    const pending = [start];
    for (let address = pending.pop(); address !== undefined; address = pending.pop()) {
      const step = steps.has(address) ? undefined : stepAt(address);
      if (!step || (address > start && PROLOGUE.equals(code.subarray(address - start, address - start + 4)))) continue;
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
  let before = elf.load(from, operand - from);
  for (let tries = 0; tries < PROLOGUES_TRIED && before.includes(PROLOGUE); tries++) {
    before = before.subarray(0, before.lastIndexOf(PROLOGUE));
    const routine = { start: from + before.length, steps: walk(elf, from + before.length) };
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
