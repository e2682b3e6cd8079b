import type { Item } from './dialect';

/** A tool call whose input arrives as pieces of JSON text. It is complete with the brace that closes that text. */
export class PendingCall {
  private json = '';
  private depth = 0;
  private inString = false;
  private escaped = false;
  private done = false;

  /** Input that is `freeText` has no brace to end it. */
  constructor(
    private readonly toCall: (input: unknown) => Item,
    private readonly freeText = false,
  ) {}

  /** The call, if this piece completes it. */
  add(piece: string): Item[] {
    if (this.done) return [];
    this.json += piece;
    if (this.freeText) return [];
    let closed = false;
    for (const character of piece) {
      if (this.escaped) this.escaped = false;
      else if (this.inString && character === '\\') this.escaped = true;
      else if (character === '"') this.inString = !this.inString;
      else if (!this.inString && character === '{') this.depth++;
      else if (!this.inString && character === '}') closed = --this.depth === 0;
    }
    return closed ? this.finish() : [];
  }

  /** The call, unless it was given out before. `whole` is its input if no piece came. */
  finish(whole?: unknown): Item[] {
    if (this.done) return [];
    this.done = true;
    return [this.toCall(this.freeText ? { input: this.json } : this.json || whole)];
  }
}
