/** Packages from Debian's signed archive, for any architecture and on any host. They are unpacked, never installed. */
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE, capture, exclusively, Failure, run, say } from './shell.mjs';

export const MIRROR = process.env.DEBIAN_MIRROR ?? 'http://deb.debian.org';
export const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
export const BOOKWORM = ['debian bookworm', 'debian-security bookworm-security'];

/**
 * Returns the path of `name` in the cache. If it is missing, `make` gets an empty folder to work in, and returns what
 * is to be kept. Work that was interrupted is never taken for the result.
 */
export async function cached(name, description, make) {
  const path = join(CACHE, name);
  await exclusively(name, async () => {
    if (existsSync(path)) return;
    say(`Putting ${description} in ${path}.`);
    const work = `${path}.partial`;
    rmSync(work, { recursive: true, force: true });
    mkdirSync(work);
    renameSync(await make(work), path);
    rmSync(work, { recursive: true });
  });
  return path;
}

/**
 * Unpacks packages into the folder `tree`, and returns their versions by name. `choose` gets a function that runs an
 * apt program, and returns the packages' names. The lists are kept in `work`, so this needs no root.
 */
export function unpackFromDebian({ architecture, suites, work, tree }, choose) {
  const sources = suites.map((suite) => `deb [signed-by=${KEYRING}] ${MIRROR}/${suite} main`);
  const settings = [
    `Dir::Etc::SourceList "${work}/sources.list"; Dir::Etc::SourceParts "-";`,
    `Dir::State::Lists "${work}/lists"; Dir::State::Status "/dev/null"; Dir::Cache "${work}";`,
    'Dir::Cache::pkgcache "pkgcache.bin"; Acquire::GzipIndexes "false";',
    '#clear APT::Architectures;',
    `APT::Architecture "${architecture}"; APT::Architectures { "${architecture}"; };`,
    'Acquire::Languages "none"; APT::Sandbox::User "root"; APT::Update::Error-Mode "any";',
    ...['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'].map((hook) => `#clear APT::Update::${hook};`),
  ];
  mkdirSync(join(work, 'lists/partial'), { recursive: true });
  writeFileSync(join(work, 'sources.list'), `${sources.join('\n')}\n`);
  writeFileSync(join(work, 'apt.conf'), `${settings.join('\n')}\n`);
  const apt = (program, ...args) => capture(program, ['-c', 'apt.conf', ...args], { cwd: work });
  try {
    apt('apt-get', '-qq', 'update');
    apt('apt-get', '-qq', 'download', ...choose(apt));
  } catch (error) {
    const advice = 'Set DEBIAN_MIRROR to a server that has /debian and /debian-security.';
    throw new Failure(`${error.message}\nCannot fetch packages from ${MIRROR}. ${advice}`);
  }
  const files = readdirSync(work).filter((name) => name.endsWith('.deb'));
  for (const file of files) run('dpkg-deb', ['-x', join(work, file), tree]);
  return Object.fromEntries(files.map((file) => decodeURIComponent(file).split('_').slice(0, 2)));
}

/** For `unpackFromDebian`: these packages, and all that they depend on. */
export const withDependencies = (names) => (apt) =>
  apt('apt-get', '--simulate', '--no-install-recommends', 'install', ...names).match(/(?<=^Inst )\S+/gm);
