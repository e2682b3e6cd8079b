/** Git's index, as gitformat-index(5) lays it out. */

const HEADER_BYTES = 12;
const MODE_AT = 24;
const HASH_AT = 40;
const FLAGS_AT = 60;
const EXTENDED = 0x4000;

/**
 * What an index has staged: each entry without the file's times and inode, which any `git status` may rewrite.
 * Undefined for what is not an index with SHA-1 names.
 */
export function stagedIn(index: Buffer): Buffer | undefined {
  if (index.length < HEADER_BYTES || index.toString('latin1', 0, 4) !== 'DIRC') return undefined;
  const isPadded = index.readUInt32BE(4) < 4;
  const parts: Buffer[] = [];
  let at = HEADER_BYTES;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    if (at + FLAGS_AT + 2 > index.length) return undefined;
    const flags = index.readUInt16BE(at + FLAGS_AT);
    let nameAt = at + FLAGS_AT + (flags & EXTENDED ? 4 : 2);
    // In version 4 a number comes first, which says how much of the name before is not shared.
    if (!isPadded) while ((index[nameAt++] ?? 0) & 0x80);
    const end = index.indexOf(0, nameAt);
    if (end < 0 || (isPadded && Math.min(end - nameAt, 0xfff) !== (flags & 0xfff))) return undefined;
    parts.push(index.subarray(at + MODE_AT, at + MODE_AT + 4), index.subarray(at + HASH_AT, end + 1));
    at = isPadded ? at + ((end - at + 8) & ~7) : end + 1;
  }
  return Buffer.concat(parts);
}
