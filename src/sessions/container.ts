/** What a session in a mount namespace of its own has in place of the host's accounts and name service. */
import { constants } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { readOwnedPart } from '../export/owned-file';
import type { NameService } from '../model/kernel';
import type { Root } from '../model/root';
import { OWN_VIEW, type View } from '../model/view';
import { findAccount } from '../sensors/accounts';
import { parseHostsFile, parseResolvers } from '../sensors/name-service';
import { resolved } from '../sensors/workspace';

const FILE_LIMIT = 1024 * 1024;
/** The kernel has one table of 2,048 for all containers. */
const MAX_ADDRESSES = 128;
const MAX_RESOLVERS = 8;
const MAX_MOUNTS = 256;
const KERNEL_FOLDER = /^\/(proc|sys|dev)(\/|$)/;
/** Where a rootless engine keeps volumes and each container's /etc/hosts. They are no files of the user's. */
const ENGINE_STORAGE = /\/\.local\/share\/(containers|docker)\//;

export interface Container {
  /** The user's home in the container's own passwd file. */
  home?: string;
  /** Where homes of the host are mounted; with `as`, files and folders from inside them. */
  mounted: Root[];
  nameService?: NameService;
  warnings: string[];
}

/** Any user can make a namespace and mount a file of root's at this path, so only one that all may read is read. */
async function textOf(path: string, view: View): Promise<string> {
  const reading = readOwnedPart(await resolved(path, view), { uid: 0, gids: [], view }, 0, FILE_LIMIT);
  return reading.then(
    ({ content, mode }) => (mode & constants.S_IROTH ? content.toString() : ''),
    () => '',
  );
}

const procFile = (pid: number, name: string): Promise<string> =>
  readFile(`/proc/${pid}/${name}`, 'utf8').catch(() => '');

/** The uid as the process's user namespace numbers it. */
async function innerUid(pid: number, uid: number): Promise<number | undefined> {
  for (const line of (await procFile(pid, 'uid_map')).split('\n')) {
    const [inner = 0, outer = 0, count = 0] = line.trim().split(/\s+/).map(Number);
    if (uid >= outer && uid < outer + count) return inner + uid - outer;
  }
  return undefined;
}

async function homeOf(pid: number, uid: number, view: View): Promise<string | undefined> {
  const [inner, passwd] = await Promise.all([innerUid(pid, uid), textOf('/etc/passwd', view)]);
  const accounts = passwd.split('\n').map((line) => line.split(':'));
  return accounts.find((fields) => fields[2] === String(inner))?.[5];
}

async function identify(path: string): Promise<{ file: string; uid: number } | undefined> {
  const stats = await stat(path, { bigint: true }).catch(() => undefined);
  return stats && { file: `${stats.dev}:${stats.ino}`, uid: Number(stats.uid) };
}

/** Each mount's place, and the path of its source within the source's own file system. */
async function mountsOf(pid: number): Promise<{ path: string; source: string }[]> {
  const unescaped = (text = ''): string =>
    text.replace(/\\([0-7]{3})/g, (_, code: string) => String.fromCharCode(parseInt(code, 8)));
  const lines = (await procFile(pid, 'mountinfo')).split('\n').map((line) => line.split(' '));
  return lines
    .map((fields) => ({ source: unescaped(fields[3]), path: unescaped(fields[4]) }))
    .filter(({ path, source }) => path.length > 1 && !KERNEL_FOLDER.test(path) && !ENGINE_STORAGE.test(source))
    .slice(0, MAX_MOUNTS);
}

/** Goes by the home of each mount's owner, since a container's user is often not the one who started it. */
async function mountedFromHomes(pid: number, view: View): Promise<Root[]> {
  const homes = new Map<number, Promise<string | undefined>>();
  async function rootsAt({ path, source }: { path: string; source: string }): Promise<Root[]> {
    const top = await identify(view + path);
    if (!top) return [];
    if (!homes.has(top.uid)) homes.set(top.uid, personsHome(top.uid));
    const home = await homes.get(top.uid);
    if (!home) return [];
    const endings = ['', ...[...source.matchAll(/\/(?!$)/g)].map(({ index }) => source.slice(index))];
    const found = await Promise.all(endings.map((as) => identify(home + as)));
    return endings
      .filter((_, index) => found[index]?.file === top.file)
      .map((as) => ({ kind: 'home', path, ...(as && { as }) }));
  }
  return (await Promise.all((await mountsOf(pid)).map(rootsAt))).flat();
}

/** A service's account, such as a database's, has its data folder for a home. */
async function personsHome(uid: number): Promise<string | undefined> {
  const home = uid === 0 || uid >= 1000 ? (await findAccount(uid))?.home : undefined;
  return home && /^\/./.test(home) ? home : undefined;
}

/** Whether each of these paths names the same file in the view as it does for the daemon. */
export async function areHostsOwn(paths: string[], view: View): Promise<boolean> {
  const isSame = async (path: string): Promise<boolean> =>
    (await identify(view + path))?.file === (await identify(path))?.file;
  return view === OWN_VIEW || (await Promise.all(paths.map(isSame))).every(Boolean);
}

/** `pid` is a member of the session, and `uid` its user as the host numbers it. */
export async function readContainer(pid: number, uid: number, view: View): Promise<Container> {
  const [home, hosts, resolvers, root, hostsRoot] = await Promise.all([
    homeOf(pid, uid, view),
    textOf('/etc/hosts', view),
    textOf('/etc/resolv.conf', view),
    identify(`${view}/`),
    identify('/'),
  ]);
  if (!root) {
    const warning = "the daemon cannot look at this container's files, so it knows only HOME and the start directory";
    return { mounted: [], warnings: [warning] };
  }
  const names = [...parseHostsFile(hosts)];
  return {
    home,
    // A copy of the host's namespace has all of the host's mounts, and a look at one could wake an automounter.
    mounted: root.file === hostsRoot?.file ? [] : await mountedFromHomes(pid, view),
    nameService: { names: names.slice(0, MAX_ADDRESSES), resolvers: parseResolvers(resolvers).slice(0, MAX_RESOLVERS) },
    warnings:
      names.length > MAX_ADDRESSES ? [`rules know only the first ${MAX_ADDRESSES} addresses of its /etc/hosts`] : [],
  };
}
