/** `<stateDir>/grants`: the signing key, a file for each grant that has been redeemed, and the open approvals. */
import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Approval } from '../model/approval';
import { writeAtomicSync } from '../model/atomic-write';
import type { UserStore } from '../model/user-store';
import { openRemembered, type Remembered } from './remembered';

const KEY_BYTES = 32;

export interface StoredGrant {
  token: string;
  revoked?: true;
  /** Uses that the daemon has counted, or that it last read from the kernel. */
  used: number;
  /** Uses that entries of the kernel had counted before they were removed. */
  banked?: number;
  /** A workspace's grant for the same action has its place in the kernel, until that one ends. */
  parked?: true;
}

/** Writing throws if it fails: a grant that is not on record must not take effect. */
export interface GrantStore {
  readonly key: Buffer;
  /** The workspace grants that this daemon shares with others. The rest of the store holds its own copy and counts. */
  readonly remembered?: Remembered;
  ids(): string[];
  read(id: string): StoredGrant;
  write(id: string, grant: StoredGrant): void;
  remove(id: string): void;
  /** The sessions that have approvals on record. */
  inboxes(): string[];
  readInbox(session: string): unknown;
  /** With none, removes the file. */
  writeInbox(session: string, approvals: Approval[]): void;
}

export function grantKeyIn(stateDir: string): string {
  return join(stateDir, 'grants', 'key');
}

function makeOwnFolder(dir: string): void {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const { uid, mode } = lstatSync(dir);
  if (uid !== process.geteuid?.() || mode & 0o077) {
    throw new Error(`${dir} holds the key that signs grants, so it must be the daemon's own, with mode 700`);
  }
}

/** Of several daemons that make it at once, all end up with the first one's. */
function openKey(keyFile: string): Buffer {
  makeOwnFolder(dirname(keyFile));
  if (!existsSync(keyFile)) {
    const draft = `${keyFile}-${randomBytes(8).toString('hex')}`;
    writeAtomicSync(draft, randomBytes(KEY_BYTES), { flush: true });
    try {
      linkSync(draft, keyFile);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    } finally {
      rmSync(draft);
    }
  }
  const key = readFileSync(keyFile);
  if (key.length !== KEY_BYTES) throw new Error(`${keyFile} is damaged. Remove it, which ends every grant`);
  return key;
}

/** With `user`, workspace grants and the key are those that all of that user's runs share. */
export function openGrantStore(stateDir: string, user?: Pick<UserStore, 'keys' | 'grants'>): GrantStore {
  const dir = dirname(grantKeyIn(stateDir));
  makeOwnFolder(dir);
  const key = openKey(user ? join(user.keys, 'grants') : grantKeyIn(stateDir));

  function replace(name: string, content: string): void {
    writeAtomicSync(join(dir, name), content, { flush: true });
  }

  const named = (pattern: RegExp): string[] => readdirSync(dir).flatMap((name) => pattern.exec(name)?.[1] ?? []);

  return {
    key,
    remembered: user && openRemembered(user.grants),
    ids: () => named(/^(.*)\.json$/),
    read: (id) => JSON.parse(readFileSync(join(dir, `${id}.json`), 'utf8')) as StoredGrant,
    write: (id, { token, revoked, used, banked, parked }) =>
      replace(`${id}.json`, JSON.stringify({ token, revoked, used, banked, parked })),
    remove: (id) => rmSync(join(dir, `${id}.json`), { force: true }),
    inboxes: () => named(/^(.*)\.approvals$/),
    readInbox: (session): unknown => JSON.parse(readFileSync(join(dir, `${session}.approvals`), 'utf8')),
    writeInbox(session, approvals) {
      if (approvals.length > 0) replace(`${session}.approvals`, JSON.stringify(approvals));
      else rmSync(join(dir, `${session}.approvals`), { force: true });
    },
  };
}
