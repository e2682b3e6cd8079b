import { dirname } from 'node:path';
import { ABOVE, LIMIT, ROOT, ROOT_KIND } from '../model/generated/bpf';
import type { Root } from '../model/root';
import { UNKEPT_NAMES } from '../model/undo';
import { hashText } from './hash';

/** A `struct root`. With `above`, that directory stands for the root below it. */
export function encodeRoot(seed: bigint, root: Root, above?: string): Buffer {
  const bytes = Buffer.alloc(ROOT.size);
  const path = Buffer.from(above ?? root.path);
  bytes.writeBigUInt64LE(hashText(seed, path), ROOT.at.hash);
  bytes.writeUInt16LE(path.length, ROOT.at.length);
  bytes.writeUInt8(
    root.kind === 'home' ? ROOT_KIND.HOME : ROOT_KIND.WORKSPACE + (root.project ?? 0) * ROOT_KIND.PROJECT,
    ROOT.at.kind,
  );
  bytes.writeUInt8(bytes.write(root.as ?? '', ROOT.at.as, LIMIT.ROOT_AS_SIZE), ROOT.at.as_length);
  if (above) bytes.writeUInt8(root.isFile ? ABOVE.FILE : ABOVE.DIRECTORY, ROOT.at.above);
  return bytes;
}

/** What undo cannot keep gets the room that the other roots leave, and at least this much. */
const UNKEPT_SLOTS = 4;

/** The directories above the roots, nearest first. */
function encodeAbove(seed: bigint, roots: Root[]): Buffer[] {
  const encoded: Buffer[] = [];
  let level = roots.map((root) => ({ root, path: root.path }));
  while (level.length && encoded.length < LIMIT.ROOT_SLOTS) {
    level = level.map(({ root, path }) => ({ root, path: dirname(path) })).filter(({ path }) => path.length > 1);
    encoded.push(...level.map(({ root, path }) => encodeRoot(seed, root, path)));
  }
  return encoded;
}

/** A session's roots, then as many of the directories above them as there is room for. */
export function encodeRoots(seed: bigint, roots: Root[]): Buffer[] {
  const isUnkept = ({ as }: Root): boolean => Object.values<string>(UNKEPT_NAMES).includes(as ?? '');
  const others = roots.filter((root) => !isUnkept(root));
  const above = encodeAbove(seed, others);
  const unkept = roots
    .filter(isUnkept)
    .slice(0, Math.max(UNKEPT_SLOTS, LIMIT.ROOT_SLOTS - others.length - above.length));
  const encoded = [...others, ...unkept].map((root) => encodeRoot(seed, root));
  return [...encoded, ...above, ...encodeAbove(seed, unkept)].slice(0, LIMIT.ROOT_SLOTS);
}
