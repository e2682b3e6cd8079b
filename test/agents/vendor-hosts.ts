/** Gives the vendors' host names to the mock, inside a lab's loopback-only network. */
import { spawn } from 'node:child_process';
import type { Socket } from 'node:dgram';
import { once } from 'node:events';
import { decode, encode, RECURSION_AVAILABLE, RECURSION_DESIRED } from 'dns-packet';
import type { Lab } from '../harness';
import { execute } from '../harness/commands';
import { inSite } from '../harness/site';

const NO_SUCH_NAME = 3;

/** Has root in the lab evaluate `opening`, which makes a socket and passes `hand` as its callback, and takes that socket. */
export async function openInside<Handle>(lab: Lab, opening: string): Promise<Handle> {
  const program = `const hand = () => process.send(0, socket, process.exit); const socket = ${opening}`;
  const { file, args, env } = inSite(lab.site, ['node', '-e', program], { cgroup: 'service', uid: 0 });
  const opener = spawn(file, args, { env, stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const [[, handle]] = await Promise.all([once(opener, 'message'), once(opener, 'exit')]);
  return handle;
}

/** The lab's name server, until it is closed. Each host has an address of its own, so none is let through as another. */
export async function serveNames(lab: Lab, hosts: string[]): Promise<Socket> {
  const argv = ['ip', 'address', 'replace', '192.0.2.254/24', 'dev', 'lo'];
  const { status, stderr } = await execute(lab, argv, { uid: 0, cgroup: 'service' });
  if (status !== 0) throw new Error(stderr);
  const socket = await openInside<Socket>(lab, `dgram.createSocket('udp4').bind(53, '127.0.0.1', hand)`);
  return socket.unref().on('message', (query, { port, address }) => {
    const { id, questions = [] } = decode(query);
    const [{ name, type }] = questions;
    const at = hosts.indexOf(name.toLowerCase());
    const answers = at >= 0 && type === 'A' ? [{ name, type, ttl: 1, data: `192.0.2.${101 + at}` }] : [];
    const flags = RECURSION_DESIRED | RECURSION_AVAILABLE | (at < 0 ? NO_SUCH_NAME : 0);
    socket.send(encode({ type: 'response', id, flags, questions, answers }), port, address);
  });
}
