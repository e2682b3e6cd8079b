/** Reads the policy folders of a session's user and repository, with no more rights than that user has. */
import { opendir, realpath } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { checkListable, readOwnedPart } from '../export/owned-file';
import { REPOSITORY_FOLDER, TRUST_FILE, USER_FOLDER } from '../model/local-places';
import type { Owner } from '../model/session';
import { sha256Hex } from '../model/sha256';
import { LOCAL_LIMITS, type LocalFolder } from '../policy/load/local';

/** A folder on a file system that hangs must not hold up the others. */
const PATIENCE_MS = 5000;
/** Entries of any kind that are looked at in one folder. */
const ENTRY_LIMIT = 1024;
const TRUST_BYTES = 1024 * 1024;

/** Who runs a session, and where. */
export interface Whereabouts extends Owner {
  homes: string[];
  workspace?: string;
}

/** The digest of each repository's folder that the user has trusted, by workspace. */
export type TrustList = Record<string, string>;

const isAbsent = (error: unknown): boolean =>
  ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '');

async function readAs(user: Owner, path: string, limit: number): Promise<string> {
  const { content } = await readOwnedPart(await realpath(path), { ...user, alsoShared: true }, 0, limit, limit);
  return new TextDecoder('utf-8', { fatal: true }).decode(content);
}

async function namesIn(folder: string): Promise<string[]> {
  const names: string[] = [];
  let entries = 0;
  for await (const entry of await opendir(folder)) {
    if (/\.ya?ml$/i.test(entry.name) && !entry.isDirectory()) names.push(entry.name);
    if (++entries > ENTRY_LIMIT || names.length > LOCAL_LIMITS.files)
      throw new Error(`it has more than ${LOCAL_LIMITS.files} policy files, or ${ENTRY_LIMIT} entries`);
  }
  return names.sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
}

async function filesDirectlyIn(folder: string, user: Owner): Promise<LocalFolder['files']> {
  const files: LocalFolder['files'] = [];
  let room = LOCAL_LIMITS.bytes;
  // The names in a folder that the user cannot list are none of theirs to learn.
  await checkListable(await realpath(folder), user);
  for (const path of (await namesIn(folder)).map((name) => join(folder, name))) {
    try {
      const text = await readAs(user, path, room);
      room -= Buffer.byteLength(text);
      files.push({ path, text });
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      const limit = message.includes('larger') ? `. A folder's files have ${LOCAL_LIMITS.bytes} bytes at most` : '';
      const isText = code !== 'ERR_ENCODING_INVALID_ENCODED_DATA';
      files.push({
        path,
        fault: isText ? `cannot be read: ${code ?? message}${limit}` : 'not UTF-8 text. Save the file as UTF-8',
      });
    }
  }
  return files;
}

/** People copy the layout of their own folder into the repository's, so its `policies` is read too. */
async function filesIn(folder: string, user: Owner): Promise<LocalFolder['files']> {
  const files = await filesDirectlyIn(folder, user);
  if (basename(folder) !== REPOSITORY_FOLDER) return files;
  const below = await filesDirectlyIn(join(folder, 'policies'), user).catch((error: unknown) => {
    if (isAbsent(error)) return [];
    throw error;
  });
  return [...files, ...below];
}

/** Reads that have not come back. Each holds one of Node's few threads, so no second one is begun for the same path. */
const underWay = new Map<string, Promise<unknown>>();

function patiently<T>(key: string, read: () => Promise<T>): Promise<T> {
  if (!underWay.has(key))
    underWay.set(
      key,
      read().finally(() => underWay.delete(key)),
    );
  const late = delay(PATIENCE_MS, undefined, { ref: false }).then(() => {
    throw new Error('its file system does not answer');
  });
  return Promise.race([underWay.get(key) as Promise<T>, late]);
}

async function readFolder(path: string, user: Owner): Promise<Pick<LocalFolder, 'path' | 'files' | 'digest'>> {
  const files = await patiently(`${user.uid} ${path}`, () => filesIn(path, user)).catch(
    (error: NodeJS.ErrnoException) =>
      // Root is nobody on some network file systems, and then cannot tell whether there is a folder at all.
      isAbsent(error) || error.code === 'EACCES'
        ? []
        : [{ path, fault: `cannot be read: ${error.code ?? error.message}` }],
  );
  const named = files.map((file) => ({ ...file, path: file.path.slice(path.length) }));
  return { path, files, digest: sha256Hex(JSON.stringify(named)) };
}

/** Empty if there is none. Throws if it cannot be read. */
export async function readTrustList(home: string, user: Owner): Promise<TrustList> {
  const path = join(home, TRUST_FILE);
  try {
    const list: unknown = JSON.parse(await patiently(`${user.uid} ${path}`, () => readAs(user, path, TRUST_BYTES)));
    if (typeof list !== 'object' || list === null || Array.isArray(list)) throw new Error('it is not a JSON object');
    return list as TrustList;
  } catch (cause) {
    if (isAbsent(cause)) return {};
    throw new Error(`${path} cannot be read: ${(cause as Error).message}`, { cause });
  }
}

/** The user's folders and then the repository's. One with no files is left out. Never rejects. */
export async function readLocalFolders({ uid, gids, homes, workspace }: Whereabouts): Promise<LocalFolder[]> {
  const user = { uid, gids };
  const folders: LocalFolder[] = [];
  for (const home of homes) {
    const owner = { uid, root: { kind: 'home' as const, path: home } };
    folders.push({ ...(await readFolder(join(home, USER_FOLDER), user)), owner, trusted: true });
  }
  if (workspace) {
    const folder = await readFolder(join(workspace, REPOSITORY_FOLDER), user);
    const asked = folder.files.length > 0 ? homes : [];
    const lists = await Promise.all(asked.map((home) => readTrustList(home, user).catch((): TrustList => ({}))));
    const owner = { uid, root: { kind: 'workspace' as const, path: workspace } };
    folders.push({ ...folder, owner, trusted: lists.some((list) => list[workspace] === folder.digest) });
  }
  return folders.filter(({ files }) => files.length > 0);
}
