/** Building for arm64 on an x86-64 machine. */
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { callerEnvironment } from './caller.mjs';
import { BOOKWORM, cached, unpackFromDebian } from './debian-archive.mjs';
import { installModules, installPackages, PACKAGES } from './setup.mjs';
import { exclusively, Failure, ROOT, run } from './shell.mjs';

/** By Debian's names. */
export const ARCHITECTURES = ['amd64', 'arm64'];
export const HOST_ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch;

export const TRIPLET = 'aarch64-linux-gnu';
export const CROSS_BUILD = 'build/arm64';

const LIBRARIES = ['libbpf-dev', 'libnghttp2-dev', 'libelf-dev', 'libelf1', 'zlib1g-dev', 'zlib1g'];

/** Whether `architecture` is another machine's. Throws if this machine cannot build for it. */
export function isCross(architecture = HOST_ARCHITECTURE) {
  if (architecture === HOST_ARCHITECTURE) return false;
  if (architecture === 'arm64') return true;
  throw new Failure(`A machine that is ${HOST_ARCHITECTURE} cannot build for ${architecture}.`);
}

/** Debian 12's builds of the libraries that the addon links: the tree that holds them, and their versions by package. */
export async function crossLibraries() {
  const tree = await cached('libraries-arm64', "Debian's arm64 libraries", (work) => {
    const tree = join(work, 'tree');
    const versions = unpackFromDebian({ architecture: 'arm64', suites: BOOKWORM, work, tree }, () => LIBRARIES);
    // The package's own link is absolute.
    run('ln', ['-sf', `../../../lib/${TRIPLET}/libz.so.1`, join(tree, `usr/lib/${TRIPLET}/libz.so`)]);
    writeFileSync(join(tree, 'versions.json'), JSON.stringify(versions));
    return tree;
  });
  return { tree, versions: JSON.parse(readFileSync(join(tree, 'versions.json'), 'utf8')) };
}

/** Returns a folder that holds the arm64 build of an npm package, at the lock file's version. */
export function crossModule(name) {
  const { packages } = JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8'));
  const { version, integrity } = packages[`node_modules/${name}`];
  return cached(`${name.replace('/', '-')}-${version}`, name, (work) => {
    const flags = ['--json', '--prefer-offline', '--loglevel=error'];
    const options = { cwd: work, env: callerEnvironment(), stdio: ['ignore', 'pipe', 2] };
    const [packed] = Object.values(JSON.parse(run('npm', ['pack', ...flags, `${name}@${version}`], options)));
    if (packed.integrity !== integrity) throw new Failure(`${name} ${version} is not what package-lock.json records.`);
    run('tar', ['--extract', '--no-same-owner', '--file', packed.filename], { cwd: work });
    return join(work, 'package');
  });
}

/** Brings build/arm64 up to date: the BPF object, the addon and the gate. */
export async function buildCross() {
  installPackages([...PACKAGES.build, ...PACKAGES.cross]);
  installModules();
  const { tree } = await crossLibraries();
  const compiler = `${TRIPLET}-g++ -isystem '${tree}/usr/include' -B '${tree}/usr/lib/${TRIPLET}'`;
  const settings = [`OUT=${CROSS_BUILD}`, `CC=${TRIPLET}-gcc`, `CXX=${compiler}`];
  await exclusively('cross', () => run('make', ['--silent', `-j${availableParallelism()}`, ...settings]));
}
