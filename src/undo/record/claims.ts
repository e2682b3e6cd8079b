/**
 * Tells a session's changes from others'. The disk shows what has changed, and the kernel's events show which paths the
 * session touched. A touch is a claim on whatever change is next seen at its path.
 */
import { foldersAbove } from '../paths';

/** What a session did to one path since its last report. Times are Unix time. */
export interface Touch {
  path: string;
  firstMs: number;
  lastMs: number;
  /** The tool call behind the first operation. */
  call?: string;
  writes?: boolean;
  removes?: boolean;
  /** The last operation took the name away. */
  isGone?: boolean;
  /** A rename, which also changes all that is below the path. */
  moves?: boolean;
  /** One of its processes still has the file open for writing. */
  isOpen?: boolean;
}

interface Claim extends Touch {
  /** When it was last reported. */
  heardMs: number;
  /** The effect of its last operation has been seen. */
  isMet?: boolean;
}

/** An event may come before its operation, which a busy machine can delay, or may tell of one that then fails. */
const GRACE_MS = 2000;
/** Files are dated by a coarse clock, which can be this far behind. */
const TICK_MS = 12;

export class Claims {
  private readonly claims = new Map<string, Claim>();
  /** Those that were met in a scan before the present one. */
  private readonly wasMetEarlier = new WeakSet<Claim>();

  get isEmpty(): boolean {
    return this.claims.size === 0;
  }

  paths(): Iterable<string> {
    return this.claims.keys();
  }

  add(touch: Touch, nowMs: number): void {
    const earlier = this.claims.get(touch.path);
    // The report of a file that is only still open, or that has been closed, has no operation of its own.
    const isNews = touch.writes || touch.removes;
    const start = earlier && (!earlier.isMet || !isNews) ? earlier : touch;
    this.claims.set(touch.path, {
      ...touch,
      firstMs: earlier?.isMet && !isNews ? earlier.heardMs : start.firstMs,
      call: start.call ?? touch.call,
      writes: touch.writes || earlier?.writes || !isNews,
      removes: touch.removes || earlier?.removes,
      moves: touch.moves || earlier?.moves,
      heardMs: nowMs,
      isMet: !isNews && earlier?.isMet,
    });
  }

  /** The touch behind a change, if it is the session's. `changedMs` is the time on the file, if one is there now. */
  find(path: string, changedMs: number | undefined): Touch | undefined {
    const own = this.claims.get(path);
    if (own && this.explains(own, changedMs)) {
      const meets = changedMs === undefined ? own.isGone : !own.isGone && changedMs >= own.lastMs - TICK_MS;
      // The file may have been opened, written and closed since the report, so the claim holds up to now.
      if (meets && !own.isMet) Object.assign(own, { isMet: true, heardMs: Date.now() });
      return own;
    }
    for (const folder of foldersAbove(path)) {
      const claim = this.claims.get(folder);
      if (claim?.moves) return claim;
    }
    return undefined;
  }

  /** Call after a scan that began at `scannedMs`, and looked at every path that was claimed by then. */
  expire(scannedMs: number): void {
    for (const [path, claim] of this.claims) {
      if (claim.isMet) this.wasMetEarlier.add(claim);
      if (claim.isOpen || claim.heardMs >= scannedMs) continue;
      if (claim.isMet || scannedMs - claim.heardMs > GRACE_MS) this.claims.delete(path);
    }
  }

  private explains(claim: Claim, changedMs: number | undefined): boolean {
    if (changedMs === undefined) return claim.removes === true;
    if (!claim.writes) return false;
    // A claim that is met lasts for one more scan, since its report may tell of operations that came after the last.
    // In that scan a file counts only if it was written before it was closed. A folder has no time to go by.
    const isInTime = claim.isOpen === true || changedMs <= claim.heardMs || changedMs === Infinity;
    return isInTime || !this.wasMetEarlier.has(claim);
  }
}
