/** What the resolver must know of a processor's machine code. x86.ts and arm64.ts each provide it. */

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

/** Decodes the instruction at an address, or returns undefined if there is none. */
export type StepAt = (address: number) => Step | undefined;

/** A piece of code, whose bytes begin at the start of their ArrayBuffer. */
export interface Window {
  bytes: Buffer;
  address: number;
}

/** By target: the places that refer to it. A place is the address of an instruction's last four bytes. */
export type References = Map<number, Set<number>>;

export interface InstructionSet {
  /** `stepAt` works only until `visit` returns. */
  decoding: (code: Buffer, start: number, visit: (stepAt: StepAt) => void) => void;
  /** Whether the code at this offset is how a function usually begins. */
  isPrologue: (code: Buffer, offset: number) => boolean;
  /** Adds the places that seem to load one of the targets' addresses. `fixed` is as in `Elf`. */
  noteLoads: (window: Window, found: References, fixed: boolean) => void;
  /** Adds the places that seem to call one of the targets. */
  noteCalls: (window: Window, found: References) => void;
}
