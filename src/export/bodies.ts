/** The whole of what was too long for an event, kept under a handle for those who may see its session. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { writeAtomicSync } from '../model/atomic-write';
import type { SemanticContent } from '../model/events';
import { trimFolder } from '../model/folder';
import type { Log } from '../model/log';
import { sha256Hex } from '../model/sha256';
import { readIfThere } from './log-files';
import { redactSecrets } from './secrets';

export const BODIES_FOLDER = 'bodies';
const MIB = 1024 * 1024;
/** As JSON, in characters. */
export const BODY_LIMIT = 8 * MIB;
const STORE_BYTES = 256 * MIB;
/** The user's id and the content's digest. */
const HANDLE = /^body-(\d{1,10})-([0-9a-f]{32})$/;

export interface Bodies {
  /** The content with no secrets, and its handle. Undefined if it is too long or cannot be written. */
  keep(this: void, content: SemanticContent, uid: number): { content: SemanticContent; handle: string } | undefined;
  /** Its JSON. Undefined if it is no longer kept, or is of a user whom `sees` refuses. Throws if it was altered. */
  expand(handle: string, sees: (uid: number) => boolean): Buffer | undefined;
}

const digestOf = (bytes: Buffer): string => sha256Hex(bytes).slice(0, 32);

export function openBodies(stateDir: string, log: Log, storeBytes = STORE_BYTES): Bodies {
  const dir = join(stateDir, BODIES_FOLDER);

  function write(handle: string, bytes: Buffer): void {
    fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
    if (fs.lstatSync(dir).isSymbolicLink()) throw new Error(`${dir} is a link`);
    trimFolder(dir, { bytes: storeBytes }, bytes.length);
    writeAtomicSync(join(dir, handle), bytes);
  }

  return {
    keep(whole, uid) {
      if (JSON.stringify(whole).length > BODY_LIMIT) return undefined;
      const content = redactSecrets(whole);
      const bytes = Buffer.from(JSON.stringify(content));
      const handle = `body-${uid}-${digestOf(bytes)}`;
      try {
        write(handle, bytes);
        return { content, handle };
      } catch (error) {
        log.warn({ dir, error: String(error) }, 'a long body was not kept');
        return undefined;
      }
    },
    expand(handle, sees) {
      const [, uid, digest] = HANDLE.exec(handle) ?? [];
      const bytes = uid && sees(Number(uid)) ? readIfThere(join(dir, handle)) : undefined;
      if (bytes && digestOf(bytes) !== digest) throw new Error(`${handle} was altered after it was kept`);
      return bytes;
    },
  };
}
