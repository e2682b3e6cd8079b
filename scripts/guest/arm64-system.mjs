/** What the arm64 guest runs on in place of the host's root, whose programs it could not run. */
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crossModule } from '../cross.mjs';
import { cached, unpackFromDebian, withDependencies } from '../debian-archive.mjs';

const PROGRAMS = [
  'base-files',
  ...['bash', 'busybox-static', 'coreutils', 'dash', 'findutils', 'grep', 'libc-bin', 'mount', 'sed', 'util-linux'],
  ...['curl', 'git', 'iproute2', 'kmod', 'libelf1t64', 'nodejs', 'openssl'],
];

/** The native code that the product and jest load. Node finds /node_modules from anywhere. */
const MODULES = [
  '@libsql/linux-arm64-gnu',
  '@unrs/resolver-binding-linux-arm64-gnu',
  '@parcel/watcher-linux-arm64-glibc',
];

/** What the packages' scripts would have made. */
const SETTINGS = {
  passwd: 'root:x:0:0::/root:/bin/bash\n',
  group: 'root:x:0:\n',
  'nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files\n',
  hosts: '127.0.0.1 localhost\n',
  'resolv.conf': '',
};

/** Returns a tree of Debian 13, the first release to have Node 20. */
export function arm64System() {
  return cached('system-arm64', 'Debian for the arm64 guest', async (work) => {
    const tree = join(work, 'tree');
    unpackFromDebian({ architecture: 'arm64', suites: ['debian trixie'], work, tree }, withDependencies(PROGRAMS));
    for (const name of ['dev', 'home', 'proc', 'root', 'run', 'sys', 'tmp', 'var/lib', 'var/spool'])
      mkdirSync(join(tree, name), { recursive: true });
    for (const [name, text] of Object.entries(SETTINGS)) writeFileSync(join(tree, 'etc', name), text);
    for (const name of MODULES) cpSync(await crossModule(name), join(tree, 'node_modules', name), { recursive: true });
    return tree;
  });
}
