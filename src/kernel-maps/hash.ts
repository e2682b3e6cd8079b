/** The seeded hash by which the kernel knows a path or a name: `hash_of` in bpf/core/text.h. */
export function hashText(seed: bigint, text: Buffer): bigint {
  const padded = Buffer.concat([text], Math.max(8, Math.ceil(text.length / 8) * 8));
  let hash = BigInt.asUintN(64, seed + BigInt(text.length));
  for (let at = 0; at < padded.length; at += 8) {
    hash = BigInt.asUintN(64, (hash ^ padded.readBigUInt64LE(at)) * 0x9e3779b97f4a7c15n);
    hash = BigInt.asUintN(64, (hash ^ (hash >> 32n)) * (seed | 1n));
    hash ^= hash >> 29n;
  }
  return hash;
}
