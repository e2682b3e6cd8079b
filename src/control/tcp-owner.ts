import { readdir, readFile, readlink } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { addressBytes } from '../model/address';

const ESTABLISHED = '01';
const IPV4_MAPPED = '0000000000000000FFFF0000';

type Ends = Pick<Socket, 'localAddress' | 'localPort' | 'remoteAddress' | 'remotePort'>;

/** An endpoint as /proc/net/tcp6 prints it: four little-endian words, then the port. */
function endpoint(address: string, port: number): string {
  const words = Buffer.from(addressBytes(address)).swap32().toString('hex');
  return `${words}:${port.toString(16).padStart(4, '0')}`.toUpperCase();
}

export interface FarEnd {
  uid: number;
  inode: string;
}

/** The far end of a connection, going by the text of /proc/net/tcp and /proc/net/tcp6. */
export function farEndInTable(table: string, ends: Ends): FarEnd | undefined {
  const { localAddress, localPort, remoteAddress, remotePort } = ends;
  if (!localAddress || !localPort || !remoteAddress || !remotePort) return undefined;
  const [far, near] = [endpoint(remoteAddress, remotePort), endpoint(localAddress, localPort)];
  const wide = (text: string): string => (text.length < far.length ? IPV4_MAPPED + text : text);
  for (const row of table.split('\n')) {
    if (!row.includes(far.slice(-5))) continue;
    const [, from = '', to = '', state, , , , uid, , inode = '0'] = row.trim().split(/\s+/);
    // A socket that its process has closed lingers with no inode, and shows uid 0.
    if (wide(from) === far && wide(to) === near && state === ESTABLISHED && inode !== '0')
      return { uid: Number(uid), inode };
  }
  return undefined;
}

/** Undefined if the far end is not an open socket in this network namespace. */
export async function farEnd({
  localAddress,
  localPort,
  remoteAddress,
  remotePort,
}: Ends): Promise<FarEnd | undefined> {
  // tcp6 is missing where IPv6 is off.
  const tables = await Promise.all(
    ['tcp', 'tcp6'].map((name) => readFile(`/proc/net/${name}`, 'latin1').catch(() => '')),
  );
  return farEndInTable(tables.join(''), { localAddress, localPort, remoteAddress, remotePort });
}

/** Whether the process has that socket open. */
export async function holdsSocket(pid: number, { inode }: FarEnd): Promise<boolean> {
  const descriptors = await readdir(`/proc/${pid}/fd`).catch(() => []);
  const targets = await Promise.all(descriptors.map((fd) => readlink(`/proc/${pid}/fd/${fd}`).catch(() => '')));
  return targets.includes(`socket:[${inode}]`);
}
