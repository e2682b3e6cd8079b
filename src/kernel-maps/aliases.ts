/** Lets a rule follow a file to its other hard links. */
import { closeSync, constants, openSync } from 'node:fs';
import { type BpfObject, native } from '../../native/binding';
import type { SessionKey } from '../model/kernel';
import { ALIAS_KEY, DESCRIPTION, LIMIT, STORED_PATH } from '../model/generated/bpf';
import { OWN_VIEW, type View } from '../model/view';
import { mapOf } from './bpf-map';

export const O_PATH = 0o10000000;
/** So that one session cannot fill the map. */
const PER_SESSION = 512;

/** A `struct description` of the file at `path`. */
export function describeFile(object: BpfObject, path: string): Buffer {
  const fd = openSync(path, O_PATH | constants.O_NOFOLLOW);
  try {
    const description = Buffer.alloc(DESCRIPTION.size);
    description.writeUInt32LE(fd, DESCRIPTION.at.fd);
    native.run(object.programFd('describe'), description);
    return description;
  } finally {
    closeSync(fd);
  }
}

export interface Aliases {
  /** Replaces a session's list. Returns the paths left out because they are past a limit. */
  replace(session: SessionKey, paths: string[], view?: View): string[];
}

export function openAliases(object: BpfObject, living: Set<number>): Aliases {
  const map = mapOf(object, 'aliases');
  const written = new Map<number, Buffer[]>();
  for (const { key } of map.entries()) {
    const serial = key.readUInt32LE(ALIAS_KEY.at.serial);
    if (living.has(serial)) written.set(serial, [...(written.get(serial) ?? []), key]);
    else map.delete(key);
  }

  function add(serial: number, path: string, view: View): Buffer {
    const key = Buffer.alloc(ALIAS_KEY.size);
    describeFile(object, view + path).copy(key, ALIAS_KEY.at.file, DESCRIPTION.at.file, DESCRIPTION.at.location);
    key.writeUInt32LE(serial, ALIAS_KEY.at.serial);
    const value = Buffer.alloc(STORED_PATH.size);
    value.writeUInt32LE(value.write(path, STORED_PATH.at.text), STORED_PATH.at.length);
    map.set(key, value);
    return key;
  }

  return {
    replace({ serial }, paths, view = OWN_VIEW): string[] {
      const keys: Buffer[] = [];
      const omitted: string[] = [];
      for (const path of paths) {
        try {
          if (keys.length < PER_SESSION && Buffer.byteLength(path) < LIMIT.STORED_PATH_SIZE)
            keys.push(add(serial, path, view));
          else omitted.push(path);
        } catch (error) {
          if ((error as NodeJS.ErrnoException).code !== 'ENOENT') omitted.push(path);
        }
      }
      for (const old of written.get(serial) ?? []) if (!keys.some((key) => key.equals(old))) map.delete(old);
      if (keys.length) written.set(serial, keys);
      else written.delete(serial);
      return omitted;
    },
  };
}
