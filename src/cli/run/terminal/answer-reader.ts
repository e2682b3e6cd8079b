/**
 * Picks out of a terminal's input the keys that were meant for a question. The session chooses when a question appears,
 * what was on the screen before it, and which queries the terminal is still answering. So a key counts only if:
 *
 * - the terminal has shown the question, which it proves by reporting cursor positions that the session cannot guess;
 * - nothing has come since then for long enough to notice the question;
 * - nothing follows the key at once, as it would in a word or a paste.
 */
import { randomInt } from 'node:crypto';
import { SMALLEST } from './question-view';
import { CSI, type Input, leftOver, splitInput } from './sequences';

const PROOF_POSITIONS = 5;
export const PAUSE_MS = { first: 1000, afterTyping: 2000, afterKey: 400, inSequence: 100 };
/** These do what they always do, and put the question away. */
const INTERRUPTS = ['ctrl-c', 'ctrl-z', 'ctrl-\\'];

export interface ReaderEvents {
  /** The terminal has drawn the question. */
  onShown(): void;
  /** `isReady` has changed. */
  onReadiness(): void;
  /** A key that was pressed by itself, with the question in view. */
  onKey(key: string): void;
  onScroll(pages: number): void;
  onInterrupt(): void;
  /** The terminal's answer to one of the session's queries. */
  onReply(bytes: string): void;
}

/**
 * A timer that lets waiting input go first, so that stalling this process cannot make a pause of none. Returns the
 * function that cancels it.
 */
function afterPause(ms: number, act: () => void): () => void {
  let immediate: NodeJS.Immediate | undefined;
  const timer = setTimeout(() => (immediate = setImmediate(act)), ms);
  return () => {
    clearTimeout(timer);
    clearImmediate(immediate);
  };
}

export class AnswerReader {
  /** To be written after the question. */
  readonly challenge: string;
  /** Whether a key would count now. */
  isReady = false;
  private readonly proof: string;
  private isShown = false;
  private positions: string[] = [];
  private rest = '';
  private typed = '';
  private candidate?: Input;
  private cancelPause?: () => void;
  private cancelRest?: () => void;

  constructor(private readonly events: ReaderEvents) {
    // Not the first row, where a report reads like a function key.
    const place = (): string => `${randomInt(2, SMALLEST.rows + 1)};${randomInt(1, SMALLEST.columns + 1)}`;
    const places = Array.from({ length: PROOF_POSITIONS }, place);
    this.challenge = places.map((at) => `${CSI}${at}H${CSI}6n`).join('');
    this.proof = places.map((at) => `${CSI}${at}R`).join('');
  }

  feed(bytes: string): void {
    this.cancelRest?.();
    const { inputs, rest } = splitInput(this.rest + bytes);
    this.rest = rest;
    for (const input of inputs) this.take(input);
    if (!rest) return;
    // Whatever this turns out to be, the key before it was not alone.
    if (this.candidate) this.startOver(PAUSE_MS.afterTyping);
    // A paste is waited for however long it stalls, or its remainder would be read as keys.
    if (rest.startsWith(`${CSI}200~`)) return this.startOver(PAUSE_MS.afterTyping);
    this.cancelRest = afterPause(PAUSE_MS.inSequence, () => {
      this.rest = '';
      this.take(leftOver(rest));
    });
  }

  /** Has the user look again, since what is on the screen has changed. */
  startOver(pauseMs = PAUSE_MS.first): void {
    this.cancelPause?.();
    this.typed += this.candidate?.bytes ?? '';
    this.candidate = undefined;
    this.setReady(false);
    if (this.isShown) this.cancelPause = afterPause(pauseMs, () => this.setReady(true));
  }

  /** Returns what was typed for the session meanwhile. */
  close(): string {
    this.cancelPause?.();
    this.cancelRest?.();
    return this.typed + (this.candidate?.bytes ?? '') + this.rest;
  }

  private take(input: Input): void {
    const { kind, key = '', bytes } = input;
    if (kind === 'noise') return;
    if (kind === 'reply') return this.takeReply(bytes);
    if (key === 'up' || key === 'down') {
      // A mouse wheel sends these too.
      this.startOver();
      return this.events.onScroll(key === 'up' ? -1 : 1);
    }
    const interrupts = INTERRUPTS.includes(key);
    if (kind === 'key' && this.isReady && !this.candidate && !interrupts) {
      this.candidate = input;
      this.cancelPause = afterPause(PAUSE_MS.afterKey, () => {
        this.candidate = undefined;
        this.events.onKey(key);
      });
      return;
    }
    this.startOver(kind === 'focus' ? PAUSE_MS.first : PAUSE_MS.afterTyping);
    this.typed += bytes;
    if (interrupts) this.events.onInterrupt();
  }

  private takeReply(bytes: string): void {
    if (this.isShown || !bytes.endsWith('R')) {
      this.startOver();
      return this.events.onReply(bytes);
    }
    this.positions.push(bytes);
    if (this.positions.length > PROOF_POSITIONS) this.events.onReply(this.positions.shift() ?? '');
    if (this.positions.join('') !== this.proof) return;
    this.isShown = true;
    this.startOver(this.typed ? PAUSE_MS.afterTyping : PAUSE_MS.first);
    this.events.onShown();
  }

  private setReady(ready: boolean): void {
    if (ready === this.isReady) return;
    this.isReady = ready;
    this.events.onReadiness();
  }
}
