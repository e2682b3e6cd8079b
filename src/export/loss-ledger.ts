/** What the log lacks: lost events by session and in all, and the sessions whose records have rotated away. */
import { join } from 'node:path';
import type { LossCounts } from '../model/losses';
import { orUndefined } from '../model/or-undefined';
import { readIfThere } from './log-files';
import { KEY_FILE, type OpenHead } from './log-head';
import { openSealed, readSealed, type SealedFile } from './sealed-file';

export const LEDGER_FILE = 'log.losses';
const LEDGER_BYTES = 256 * 1024;
/** The two lists fit the file at these lengths. Past them the oldest session is forgotten. */
const LOST_KEPT = 1024;
const ROTATED_KEPT = 2048;

export interface LedgerContent {
  totals: LossCounts;
  /** By session id. */
  lost: Record<string, LossCounts>;
  /** Sessions of which rotation has dropped a record. */
  rotated: string[];
  /** Rotation may have dropped any record of `wal` up to this number, without an entry here. */
  unknownUpTo: number;
  /** The newest session that has left one of the lists. Ids sort by the time of the start. */
  forgotten: string;
  /** The kernel's own counts when they were last added, and which loading of its programs they belong to. */
  kernel: { instance: string; counts: LossCounts };
}

/** Undefined if there is none, or it does not fit the key. */
export function readLedger(stateDir: string, key?: Buffer): LedgerContent | undefined {
  const content = readSealed(stateDir, LEDGER_FILE, key) as LedgerContent | undefined;
  return content?.totals && content.lost && Array.isArray(content.rotated) ? content : undefined;
}

function earlierLedger(stateDir: string): LedgerContent | undefined {
  const key = readIfThere(join(stateDir, KEY_FILE));
  return key && readLedger(stateDir, key);
}

/** Counts in memory from the start, and in its file once `attach` has succeeded. */
export class LossLedger {
  private readonly content: LedgerContent;
  private readonly isNew: boolean;
  private file?: SealedFile;
  private unsaved = false;
  /** Sessions whose counts have grown since `takeChanged`. */
  private readonly changed = new Set<string>();

  constructor(private readonly stateDir: string) {
    // If this throws, the log fails to open for the same reason, and reports it.
    const earlier = orUndefined(() => earlierLedger(stateDir));
    this.isNew = !earlier;
    const kernel = { instance: '', counts: {} };
    this.content = earlier ?? { totals: {}, lost: {}, rotated: [], unknownUpTo: 0, forgotten: '', kernel };
  }

  /** Throws if the file cannot be written. */
  attach(head: OpenHead): void {
    if (this.file) return;
    const file = openSealed(this.stateDir, LEDGER_FILE, head.key, LEDGER_BYTES);
    try {
      if (this.isNew) this.content.unknownUpTo = head.series.wal.rotated;
      file.write(this.content);
      head.noteLedger(this.isNew);
      this.file = file;
    } catch (error) {
      file.close();
      throw error;
    }
  }

  totals(): LossCounts {
    return { ...this.content.totals };
  }

  /** Undefined if the session has lost nothing. */
  of(session: string): LossCounts | undefined {
    const counts = this.content.lost[session];
    return counts && { ...counts };
  }

  add(where: string, count: number, session?: string): void {
    if (count <= 0) return;
    const { totals } = this.content;
    totals[where] = (totals[where] ?? 0) + count;
    this.unsaved = true;
    if (session) this.charge(session, where, count);
  }

  /** Adds to a session what is in the totals already. */
  charge(session: string, where: string, count: number): void {
    if (count <= 0) return;
    const { lost } = this.content;
    const isFirst = !lost[session];
    const counts = (lost[session] ??= {});
    counts[where] = (counts[where] ?? 0) + count;
    this.changed.add(session);
    this.unsaved = true;
    if (isFirst && Object.keys(lost).length > LOST_KEPT) delete lost[this.forgetOldest(Object.keys(lost))];
  }

  /** Adds what the kernel has counted since the last call, by this daemon or an earlier one, and returns that. */
  followKernel(instance: string, counts: LossCounts): LossCounts {
    const { kernel } = this.content;
    if (kernel.instance !== instance) Object.assign(kernel, { instance, counts: {} });
    const growth: LossCounts = {};
    for (const [where, count] of Object.entries(counts)) {
      const before = kernel.counts[where] ?? 0;
      kernel.counts[where] = Math.max(before, count);
      this.add(where, (growth[where] = Math.max(0, count - before)));
    }
    return growth;
  }

  noteRotated(sessions: Iterable<string>): void {
    const rotated = new Set([...this.content.rotated, ...sessions]);
    rotated.delete('');
    while (rotated.size > ROTATED_KEPT) rotated.delete(this.forgetOldest([...rotated]));
    this.content.rotated = [...rotated];
    this.unsaved = true;
  }

  takeChanged(): string[] {
    const sessions = [...this.changed];
    this.changed.clear();
    return sessions;
  }

  /** Throws if the file cannot be written. */
  save(): void {
    if (!this.unsaved || !this.file) return;
    this.file.write(this.content);
    this.unsaved = false;
  }

  close(): void {
    this.save();
    this.file?.sync();
    this.file?.close();
    this.file = undefined;
  }

  private forgetOldest(sessions: string[]): string {
    const oldest = sessions.reduce((a, b) => (a < b ? a : b));
    if (oldest > this.content.forgotten) this.content.forgotten = oldest;
    return oldest;
  }
}
