import { type CaptureReport, NOTHING_YET } from '../../../model/attachment';
import type { Direction } from '../../../model/capture';
import type { Coverage } from '../../../model/events';

const SILENCE_NS = 45e9;
const SILENT = 'the agent connected to its model, and nothing was captured in 45 s';

/** Works out how much of a session's conversation is being read. Probes alone prove nothing: `full` needs a message. */
export class CoverageMeter {
  report?: CaptureReport;
  private readonly understood = new Set<Direction>();
  /** The latest trouble in each direction, until a message to or from the model is read there again. */
  private readonly troubles = new Map<Direction, string>();
  /** When the agent connected to its model, if nothing was captured since. */
  private expectedNs?: number;

  get heardBothWays(): boolean {
    return this.understood.size === 2;
  }

  onChunk(): void {
    this.expectedNs = undefined;
  }

  onModelConnect(timeNs: number): void {
    this.expectedNs ??= timeNs;
  }

  onUnderstood(direction: Direction): void {
    this.understood.add(direction);
    this.troubles.delete(direction);
  }

  onTrouble(cause: string, direction: Direction): void {
    this.troubles.set(direction, cause);
  }

  /** A model that is reached without TLS needs no probe. */
  read(nowNs: number): { coverage: Coverage; cause?: string } {
    const { attached = 'none', cause, unread } = this.report ?? {};
    if (attached !== 'both' && !this.heardBothWays) {
      return { coverage: attached === 'one' || this.understood.size > 0 ? 'degraded' : 'none', cause };
    }
    const [trouble = unread] = this.troubles.values();
    if (trouble) return { coverage: 'degraded', cause: trouble };
    const silent = this.expectedNs !== undefined && nowNs - this.expectedNs > SILENCE_NS;
    if (silent) return { coverage: 'degraded', cause: SILENT };
    return this.understood.size > 0 ? { coverage: 'full' } : { coverage: 'none', cause: NOTHING_YET };
  }
}
