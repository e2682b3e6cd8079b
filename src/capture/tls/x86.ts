/** x86-64's machine code. */
import { Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register } from 'iced-x86';
import type { InstructionSet, References, Step, StepAt, Window } from './instruction-set';
import { occurrences } from './search';

/** `push rbp; mov rbp, rsp` */
const PROLOGUE = 0xe5894855;
const LEA = 0x8d;
const CALL = 0xe8;

const FLOWS = new Map<number, Step['flow']>([
  [FlowControl.Next, 'on'],
  [FlowControl.IndirectCall, 'on'],
  [FlowControl.Call, 'call'],
  [FlowControl.ConditionalBranch, 'branch'],
  [FlowControl.UnconditionalBranch, 'jump'],
  [FlowControl.Return, 'return'],
]);

function decoding(code: Buffer, start: number, visit: (stepAt: StepAt) => void): void {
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

/** Notes the operands that follow `opcode`, `gap` bytes later, and lead from their own end to a target. */
function scanRelative({ bytes, address }: Window, opcode: number, gap: number, found: References): void {
  const low = Math.min(...found.keys()) - address;
  const high = Math.max(...found.keys()) - address;
  const words = new Int32Array(bytes.buffer, 0, Math.max(0, bytes.length - 6) >> 2);
  const view = new DataView(bytes.buffer);
  const repeated = Math.imul(opcode, 0x01010101);
  // Hundreds of megabytes pass through here, so four bytes are tested at once: `hits` marks each that may be equal.
  for (let word = 0; word < words.length; word++) {
    const difference = (words[word] as number) ^ repeated;
    for (let hits = (difference - 0x01010101) & ~difference & 0x80808080; hits; hits &= hits - 1) {
      const at = word * 4 + ((31 - Math.clz32(hits & -hits)) >> 3);
      const target = at + 5 + gap + view.getInt32(at + 1 + gap, true);
      if (target < low || target > high || bytes[at] !== opcode) continue;
      if (!gap || (view.getUint8(at + 1) & 0xc7) === 5) found.get(address + target)?.add(address + at + 1 + gap);
    }
  }
}

function noteLoads(window: Window, found: References, fixed: boolean): void {
  const { bytes, address } = window;
  scanRelative(window, LEA, 1, found);
  const constants = fixed ? [...found.keys()].filter((target) => target > 0 && target < 2 ** 32).slice(0, 32) : [];
  for (const target of constants) {
    for (const at of occurrences(bytes, Buffer.from(Uint32Array.of(target).buffer))) {
      if (((bytes[at - 1] ?? 0) & 0xf8) === 0xb8) found.get(target)?.add(address + at);
    }
  }
}

export const X86: InstructionSet = {
  decoding,
  isPrologue: (code, offset) => offset + 4 <= code.length && code.readUInt32LE(offset) === PROLOGUE,
  noteLoads,
  noteCalls: (window, found) => scanRelative(window, CALL, 0, found),
};
