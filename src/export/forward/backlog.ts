import type { Shipment } from '../../model/fleet';
import { type Cursor, landmarkOf } from './cursor';
import { type Line, SeriesReader } from './lines';
import { selectPayload } from './selection';

/** Where the records that outlive their segment of `wal` are moved to. */
const MOVED_TO = ['alerts', 'kept', 'spared'] as const;
/** A shipment is full at this length, which a slow link carries within a call's deadline. */
const SHIPMENT_LENGTH = 256 * 1024;
/** Records looked at for one shipment, so that the cursor is saved during a flood of records that stay. */
const MOST_RECORDS = 16_384;

export interface Load {
  shipment: Shipment;
  /** To be saved once the shipment is stored. */
  cursor: Cursor;
  /** No record was left. */
  caughtUp: boolean;
}

/** Cuts the log after a cursor into shipments. Once `next` has thrown, it needs replacing. */
export class Backlog {
  private readonly wal: SeriesReader;
  private readonly moved: SeriesReader[];

  constructor(
    dir: string,
    private cursor: Cursor,
    private readonly kinds: readonly string[],
  ) {
    this.wal = new SeriesReader(dir, 'wal', cursor.landmark);
    this.moved = MOVED_TO.map((series) => new SeriesReader(dir, series));
  }

  async next(): Promise<Load> {
    const shipment: Shipment = { logId: this.cursor.logId, events: [], gaps: [] };
    let { number } = this.cursor;
    let passed: Line | undefined;
    let caughtUp = false;
    for (let seen = 0, length = 0; seen < MOST_RECORDS && length < SHIPMENT_LENGTH; seen++) {
      const inWal = await firstAfter(this.wal, number);
      caughtUp = !inWal;
      if (!inWal) break;
      const line = inWal.number === number + 1 ? inWal : await this.earliest(number, inWal);
      if (line.number > number + 1) shipment.gaps.push({ first: number + 1, last: line.number - 1 });
      length += this.add(shipment, line);
      number = line.number;
      if (line === inWal) passed = line;
    }
    this.cursor = { ...this.cursor, number, landmark: passed ? landmarkOf(passed) : this.cursor.landmark };
    return { shipment, cursor: this.cursor, caughtUp };
  }

  /** Of what rotated away unsent, the other series may still hold some. */
  private async earliest(after: number, inWal: Line): Promise<Line> {
    let earliest = inWal;
    for (const reader of this.moved) {
      const line = await firstAfter(reader, after);
      if (line && line.number < earliest.number) earliest = line;
    }
    return earliest;
  }

  /** Returns the length that it added. */
  private add({ events, gaps }: Shipment, { number, kind, timeNs, json: whole }: Line): number {
    try {
      const json = selectPayload(this.kinds, kind, whole);
      if (json !== undefined) events.push({ number, kind, timeNs, json });
      return json?.length ?? 0;
    } catch {
      gaps.push({ first: number, last: number });
      return 0;
    }
  }
}

async function firstAfter(reader: SeriesReader, number: number): Promise<Line | undefined> {
  for (; ; reader.skip()) {
    const line = await reader.peek();
    if (!line || line.number > number) return line;
  }
}
