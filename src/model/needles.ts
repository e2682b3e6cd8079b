/** Finds any of many fixed texts, in time that does not grow with their number. */

/** The least length of a needle. The hash below depends on exactly this many characters. */
export const SHORTEST_NEEDLE = 8;

const rolled = (hash: number, code: number): number => (hash << 4) ^ code;
const bucketOf = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> 16;

export interface Found<Label> {
  at: number;
  length: number;
  label: Label;
}

export class Needles<Label> {
  private readonly used = new Uint8Array(1 << 16);
  /** By the hash of their last characters, which tokens of one vendor do not share. */
  private readonly buckets = new Map<number, [needle: string, label: Label][]>();

  /** Needles that are too short are left out. */
  constructor(needles: Iterable<readonly [needle: string, label: Label]>) {
    for (const [needle, label] of needles) {
      if (needle.length < SHORTEST_NEEDLE) continue;
      let hash = 0;
      for (let at = needle.length - SHORTEST_NEEDLE; at < needle.length; at++)
        hash = rolled(hash, needle.charCodeAt(at));
      this.used[bucketOf(hash)] = 1;
      this.buckets.set(hash, [...(this.buckets.get(hash) ?? []), [needle, label]]);
    }
  }

  /** Every match, overlapping ones too, in the order in which they end. */
  findIn(text: string): Found<Label>[] {
    const found: Found<Label>[] = [];
    if (this.buckets.size === 0) return found;
    for (let end = 1, hash = 0; end <= text.length; end++) {
      hash = rolled(hash, text.charCodeAt(end - 1));
      if (!this.used[bucketOf(hash)]) continue;
      for (const [needle, label] of this.buckets.get(hash) ?? []) {
        if (text.endsWith(needle, end)) found.push({ at: end - needle.length, length: needle.length, label });
      }
    }
    return found;
  }

  /** Matches that overlap get one replacement between them. */
  replaceIn(text: string, replacement: string): string {
    let [result, done] = ['', 0];
    for (const { at, length } of this.findIn(text).sort((a, b) => a.at - b.at)) {
      if (at >= done) result += text.slice(done, at) + replacement;
      done = Math.max(done, at + length);
    }
    return done === 0 ? text : result + text.slice(done);
  }
}
