/** The files whose code a process has mapped. */
import { type FileHandle, open, readFile, readlink } from 'node:fs/promises';

const O_PATH = 0o10000000;
const CODE_MAPPING = /^0*([0-9a-f]+)-0*([0-9a-f]+) ..x. \S+ (\S+ [1-9]\d*) +(.*)$/gm;

export interface Mapping {
  /** The device and inode. */
  key: string;
  /** As the process sees it. */
  path: string;
  /** Leads to the file from any mount namespace, for as long as this range stays mapped. */
  link: string;
  isExecutable: boolean;
}

export interface HeldFile extends Pick<FileHandle, 'close'> {
  /** Leads to this very file until it is closed. */
  path: string;
  /** Changes if the content does. */
  identity: string;
}

/** Each file once, the executable first. */
export async function codeMappings(pid: number): Promise<Mapping[]> {
  const [maps, executable] = await Promise.all([readFile(`/proc/${pid}/maps`, 'utf8'), readlink(`/proc/${pid}/exe`)]);
  const found = new Map<string, Mapping>();
  for (const [, from, to, key = '', path = ''] of maps.matchAll(CODE_MAPPING)) {
    found.set(key, { key, path, link: `/proc/${pid}/map_files/${from}-${to}`, isExecutable: path === executable });
  }
  return [...found.values()].sort((a, b) => Number(b.isExecutable) - Number(a.isExecutable));
}

/** Undefined for a device, which is never opened. */
export async function holdFile(link: string): Promise<HeldFile | undefined> {
  const handle = await open(link, O_PATH);
  let held: HeldFile | undefined;
  try {
    const stats = await handle.stat({ bigint: true });
    const identity = [stats.dev, stats.ino, stats.size, stats.ctimeNs].join(':');
    if (stats.isFile()) held = { path: `/proc/self/fd/${handle.fd}`, identity, close: () => handle.close() };
    return held;
  } finally {
    if (!held) await handle.close();
  }
}
