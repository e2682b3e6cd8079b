/** Decodes one session's captured bytes, within its share of the daemon's time. */
import type { Chunk } from '../../../model/capture';
import { type Conversation, type ConversationPorts, createConversation } from '../../../sensors/conversation';
import type { Item } from '../../../sensors/dialects/dialect';
import type { Self } from '../self';

/** A session may keep the daemon decoding for this long at a stretch, and for half of the time in the long run. */
const BURST_MS = 5000;
const SHARE = 0.5;

export class Decoder {
  /** Made at the first bytes, and dropped when the session is over. */
  private parsers?: Conversation;
  /** The time that the session may still use, as of `atMs`. */
  private creditMs = BURST_MS;
  private atMs = 0;

  constructor(
    private readonly self: Self,
    private readonly listener: ConversationPorts,
  ) {}

  feed(chunk: Chunk): void {
    const began = this.nowMs();
    const credit = Math.min(BURST_MS, this.creditMs + (began - this.atMs) * SHARE);
    if (credit > 0) this.open().feed(chunk, credit);
    else this.open().feed({ ...chunk, bytes: Buffer.alloc(0), lost: true });
    this.creditMs = credit - (this.nowMs() - began);
    this.atMs = began;
  }

  /** Takes what a transcript says, and passes on what the wire has not. */
  recall(items: Item[], provider: string, pid: number): void {
    this.open().recall(items, { provider, pid, timeNs: this.self.ports.clock.monotonicNs() });
  }

  /** Frees the connections of a process that has exited. */
  closeProcess(pid: number): void {
    this.parsers?.closeProcess(pid);
  }

  close(): void {
    this.parsers?.closeProcess();
    this.parsers = undefined;
  }

  private open(): Conversation {
    return (this.parsers ??= createConversation(this.listener));
  }

  private nowMs(): number {
    return this.self.ports.clock.monotonicNs() / 1e6;
  }
}
