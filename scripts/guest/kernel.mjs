import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE, capture, exclusively, Failure, run, say, SYSTEM_PATH } from '../shell.mjs';

const BOOKWORM = ['debian bookworm', 'debian-security bookworm-security'];

/** For each kernel series, the Debian package that tracks its latest version, and the suites that have it. */
export const KERNELS = new Map([
  ['6.1', { tracker: 'linux-image-amd64', suites: BOOKWORM }],
  ['6.12', { tracker: 'linux-image-6.12-amd64', suites: BOOKWORM }],
  ['7', { tracker: 'linux-image-amd64', suites: ['debian trixie-backports'] }],
]);

/** The guest has no use for the other drivers, which are most of the package. */
const MODULES = ['arch', 'crypto', 'fs', 'lib', 'net', 'drivers/{block,char,virtio}', 'drivers/net/*.ko*'];

/**
 * Returns the image, release and module tree of a kernel series. On first use the package is fetched from Debian's
 * signed archive, whatever the host's distribution, and unpacked into the cache. It is never installed.
 */
export async function guestKernel(series) {
  const tree = join(CACHE, `kernel-${series}`);
  await exclusively(`kernel-${series}`, () => existsSync(tree) || fetchKernel(series, tree));
  const [release] = readdirSync(join(tree, 'lib/modules'));
  return { tree, release, image: join(tree, `boot/vmlinuz-${release}`), modules: join(tree, 'lib/modules', release) };
}

function fetchKernel(series, tree) {
  const work = `${tree}.partial`;
  const staged = join(work, 'tree');
  rmSync(work, { recursive: true, force: true });
  mkdirSync(staged, { recursive: true });
  say(`Fetching Debian's ${series} kernel into ${tree}.`);
  for (const archive of download(KERNELS.get(series), work)) run('dpkg-deb', ['-x', archive, work]);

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
  renameSync(staged, tree);
  rmSync(work, { recursive: true });
}

/** Downloads the kernel that `tracker` depends on into `work`, with package lists of its own so that it needs no root. */
function download({ tracker, suites }, work) {
  const mirror = process.env.DEBIAN_MIRROR ?? 'http://deb.debian.org';
  const source = `deb [arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror}`;
  const sources = suites.map((suite) => `${source}/${suite} main`);
  const settings = [
    `Dir::Etc::SourceList "${work}/sources.list"; Dir::Etc::SourceParts "-";`,
    `Dir::State::Lists "${work}/lists"; Dir::State::Status "/dev/null"; Dir::Cache "${work}";`,
    'Acquire::Languages "none"; APT::Sandbox::User "root"; APT::Update::Error-Mode "any";',
    ...['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'].map((hook) => `#clear APT::Update::${hook};`),
  ];
  mkdirSync(join(work, 'lists/partial'), { recursive: true });
  writeFileSync(join(work, 'sources.list'), `${sources.join('\n')}\n`);
  writeFileSync(join(work, 'apt.conf'), `${settings.join('\n')}\n`);
  const apt = (program, ...args) => capture(program, ['-c', 'apt.conf', ...args], { cwd: work });
  try {
    apt('apt-get', '-qq', 'update');
    const [image] = /linux-image-\d\.\d+\.\S+/.exec(apt('apt-cache', 'depends', tracker));
    // Newer kernels come in parts.
    const parts = apt('apt-cache', 'depends', image).match(/(?<=Depends: )linux-(?:base|binary|modules)-\d\S+/g);
    apt('apt-get', '-qq', 'download', ...(parts ?? [image]));
  } catch (error) {
    const advice = 'Set DEBIAN_MIRROR to a server that has /debian and /debian-security.';
    throw new Failure(`${error.message}\nCannot fetch ${tracker} from ${mirror}. ${advice}`);
  }
  return readdirSync(work)
    .filter((name) => name.endsWith('.deb'))
    .map((name) => join(work, name));
}
