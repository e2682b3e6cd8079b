import { existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { BOOKWORM, cached, unpackFromDebian } from '../debian-archive.mjs';
import { run, SYSTEM_PATH } from '../shell.mjs';

/** For each kernel series, the Debian package that tracks its latest version, and the suites that have it. */
export const KERNELS = new Map([
  ['6.1', { tracker: 'linux-image', suites: BOOKWORM }],
  ['6.12', { tracker: 'linux-image-6.12', suites: BOOKWORM }],
  ['7', { tracker: 'linux-image', suites: ['debian trixie-backports'] }],
]);

/** The guest has no use for the other drivers, which are most of the package. */
const MODULES = ['arch', 'crypto', 'fs', 'lib', 'net', 'drivers/{block,char,virtio}', 'drivers/net/*.ko*'];

/** Returns the image, release and module tree of a kernel series. On first use it is fetched from Debian. */
export async function guestKernel(series, architecture) {
  const name = architecture === 'amd64' ? `kernel-${series}` : `kernel-${series}-${architecture}`;
  const tree = await cached(name, `Debian's ${series} kernel`, (work) => fetchKernel(series, architecture, work));
  const [release] = readdirSync(join(tree, 'lib/modules'));
  return { tree, release, image: join(tree, `boot/vmlinuz-${release}`), modules: join(tree, 'lib/modules', release) };
}

function fetchKernel(series, architecture, work) {
  const { tracker, suites } = KERNELS.get(series);
  unpackFromDebian({ architecture, suites, work, tree: work }, (apt) => {
    const [image] = /linux-image-\d\.\d+\.\S+/.exec(apt('apt-cache', 'depends', `${tracker}-${architecture}`));
    // Newer kernels come in parts.
    return apt('apt-cache', 'depends', image).match(/(?<=Depends: )linux-(?:base|binary|modules)-\d\S+/g) ?? [image];
  });
  const staged = join(work, 'tree');
  mkdirSync(staged);

  // Newer packages keep everything under /usr, with the image beside the modules.
  const merged = existsSync(join(work, 'usr/lib/modules'));
  const top = merged ? join(work, 'usr') : work;
  const [release] = readdirSync(join(top, 'lib/modules'));
  if (merged) {
    mkdirSync(join(top, 'boot'));
    for (const name of ['vmlinuz', 'config'])
      renameSync(join(top, 'lib/modules', release, name), join(top, `boot/${name}-${release}`));
  }
  const wanted = `boot lib/modules/*/modules.* lib/modules/*/kernel/{${MODULES.join(',')}}`;
  run('bash', ['-c', `cp -al --parents ${wanted} "$0"`, staged], { cwd: top });
  run('depmod', ['-b', staged, release], { env: { PATH: SYSTEM_PATH } });
  return staged;
}
