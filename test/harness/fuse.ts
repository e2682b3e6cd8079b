/** A small FUSE file system in a lab, served by the test itself so that it can hold requests back. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { native } from '../../native/binding';
import type { Lab } from './lab';
import type { Puppet } from './puppet';
import { USER } from './site';

/** Each file holds its own name, and `link` leads to `plain`. An entry's inode number is its index plus 2. */
const NAMES = ['plain', 'secret', 'frozen', 'link'];
const OPCODES = { lookup: 1, getattr: 3, readlink: 5, open: 14, read: 15, init: 26, opendir: 27, readdir: 28 };
const UNANSWERED = [2, 36, 42];
const { ENOENT, ENOSYS } = constants.errno;

export interface FuseMount {
  path: string;
  /** Answers no request of this kind until `release`. */
  hold(kind: 'lookup' | 'open'): void;
  waiting(): number;
  release(): void;
  close(): Promise<void>;
}

/** 32-bit words. A 64-bit field takes two. */
const words = (...values: number[]): Buffer => Buffer.from(Int32Array.from(values).buffer);

function attributes(inode: number): Buffer {
  const name = NAMES[inode - 2] ?? '';
  const mode = inode === 1 ? 0o40755 : name === 'link' ? 0o120777 : 0o100644;
  return words(inode, 0, name.length, ...Array(12).fill(0), mode, 1, USER.uid, USER.uid, 0, 4096, 0);
}

function listing(): Buffer {
  const entryOf = (name: string, i: number) => [
    words(i + 2, 0, i + 1, 0, name.length, name === 'link' ? 10 : 8),
    Buffer.from(name.padEnd(8, '\0')),
  ];
  return Buffer.concat(NAMES.flatMap(entryOf));
}

/** The reply's body, or an errno. Nothing may be cached. */
function answer(request: Buffer): Buffer | number {
  const [inode, body] = [request.readUInt32LE(16), request.subarray(40)];
  switch (request.readUInt32LE(4)) {
    case OPCODES.init:
      // Version 7.31, with lookups in one directory allowed at once.
      return words(7, 31, 0, 1 << 18, 0, 4096, ...Array(10).fill(0));
    case OPCODES.lookup: {
      const found = NAMES.indexOf(body.subarray(0, -1).toString()) + 2;
      return found < 2 ? ENOENT : Buffer.concat([words(found, ...Array(9).fill(0)), attributes(found)]);
    }
    case OPCODES.getattr:
      return Buffer.concat([words(0, 0, 0, 0), attributes(inode)]);
    case OPCODES.readlink:
      return Buffer.from('plain');
    case OPCODES.open:
    case OPCODES.opendir:
      return words(0, 0, 0, 0);
    case OPCODES.read:
      return Buffer.from(NAMES[inode - 2]).subarray(body.readUInt32LE(8));
    case OPCODES.readdir:
      return body.readUInt32LE(8) ? Buffer.alloc(0) : listing();
    default:
      return ENOSYS;
  }
}

/** Mounts it in the home. With `owner`, even root is refused, as on a plain sshfs mount. */
export async function mountFuse(lab: Lab, name: string, admits: 'owner' | 'everyone'): Promise<FuseMount> {
  const path = lab.mkdir(name);
  const device = fs.openSync('/dev/fuse', fs.constants.O_RDWR | fs.constants.O_NONBLOCK);
  const inLab = ['-t', String(lab.site.holder), '-m'];
  const options = `fd=3,rootmode=40000,user_id=${USER.uid},group_id=${USER.uid}${admits === 'owner' ? '' : ',allow_other'}`;
  execFileSync('nsenter', [...inLab, 'mount', '-nic', '-t', 'fuse', '-o', options, name, path], {
    stdio: ['ignore', 'inherit', 'inherit', device],
  });
  return serveFuse(path, device, () => execFileSync('nsenter', [...inLab, 'umount', '-nlc', path]));
}

/** Has a puppet enter a user namespace and mount it there, which admits nobody outside that namespace. */
export async function mountFuseInNamespace(lab: Lab, name: string, puppet: Puppet): Promise<FuseMount> {
  const [path, node] = [lab.mkdir(name), `${lab.home}/fuse-device`];
  execFileSync('mknod', ['-m', '666', node, 'c', '10', '229']);
  await puppet.self('unshare', 'open', node, 'rwn');
  const options = 'fd=100,rootmode=40000,user_id=0,group_id=0,allow_other';
  const { result, output } = await puppet.command('mount', '-nic', '-t', 'fuse', '-o', options, name, path);
  if (result !== 'ok') throw new Error(`cannot mount ${path}: ${output}`);
  const pidFd = native.openProcess(puppet.pid)!;
  return serveFuse(path, native.takeDescriptor(pidFd, 100)!, () => fs.closeSync(pidFd));
}

function serveFuse(path: string, device: number, onClosed: () => unknown): FuseMount {
  const buffer = Buffer.alloc(1 << 16);
  const held: Buffer[] = [];
  let holding: number | undefined;
  let open = true;

  function reply(request: Buffer): void {
    const result = answer(request);
    const [error, body] = typeof result === 'number' ? [result, Buffer.alloc(0)] : [0, result];
    unless('ENOENT', () =>
      fs.writeSync(device, Buffer.concat([words(16 + body.length, -error), request.subarray(8, 16), body])),
    );
  }

  async function serve(): Promise<void> {
    while (open) {
      const size = unless('EAGAIN', () => fs.readSync(device, buffer));
      const [request, opcode] = [Buffer.from(buffer.subarray(0, size ?? 0)), buffer.readUInt32LE(4)];
      if (!size) await delay(1);
      else if (opcode === holding) held.push(request);
      else if (!UNANSWERED.includes(opcode)) reply(request);
    }
  }
  const served = serve();

  return {
    path,
    hold: (kind) => void (holding = OPCODES[kind]),
    waiting: () => held.length,
    release(): void {
      holding = undefined;
      held.splice(0).forEach(reply);
    },
    async close(): Promise<void> {
      open = false;
      await served;
      fs.closeSync(device);
      onClosed();
    },
  };
}

function unless<T>(code: string, attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== code) throw error;
    return undefined;
  }
}
