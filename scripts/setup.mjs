import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { adviceFor, hasProgram } from './other-systems.mjs';
import { asRoot, Failure, ROOT, run, say } from './shell.mjs';

/** The Debian and Ubuntu packages that each job needs. Servers are unpacked instead: see test/fixtures.mjs. */
export const PACKAGES = {
  build: ['clang', 'llvm', 'g++', 'make', 'libbpf-dev', 'libelf-dev', 'libnghttp2-dev', 'zlib1g-dev'],
  cross: ['g++-aarch64-linux-gnu', 'debian-archive-keyring'],
  deb: ['dpkg-dev'],
  installs: ['systemd', 'man-db', 'init-system-helpers'],
  lint: ['clang-format'],
  guest: ['qemu-system-x86', 'busybox-static', 'kmod', 'cpio', 'xz-utils', 'debian-archive-keyring'],
  arm64Guest: ['qemu-system-arm'],
  systemdGuest: ['mmdebstrap', 'e2fsprogs'],
  tests: [
    'iproute2',
    'dnsmasq-base',
    'git',
    'curl',
    'openssl',
    'openssh-client',
    'libwrap0',
    'python3-venv',
    'tmux',
    'procps',
    'dbus-daemon',
    'dbus-bin',
    'libglib2.0-bin',
    'podman',
    'crun',
  ],
  agents: ['bubblewrap', 'socat'],
  frameworks: ['python3-pytest', 'python3-dotenv'],
  browser: ['chromium', 'fonts-dejavu-core'],
};

const APT_GET = 'apt-get -qq -o Dpkg::Use-Pty=0 -o DPkg::Lock::Timeout=300';

/** Installs the npm dependencies unless they are all there. */
export function installModules() {
  const { devDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  // npm writes the first of these last.
  const wanted = ['.package-lock.json', ...Object.keys(devDependencies)];
  if (wanted.every((name) => existsSync(join(ROOT, 'node_modules', name)))) return;
  say('Installing the npm dependencies into node_modules.');
  // Under `npm install --global GIT_URL`, the environment points npm at the global prefix.
  run('npm', [
    'ci',
    '--global=false',
    `--prefix=${ROOT}`,
    '--include=dev',
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
  ]);
}

/** Installs those of the system packages that are missing, and says which. Without apt it only names them. */
export function installPackages(wanted) {
  if (!hasProgram('apt-get') || !hasProgram('dpkg-query')) return say(adviceFor(wanted));
  const query = spawnSync('dpkg-query', ['-W', '-f', '${Package} ${db:Status-Status}\n', ...wanted], {
    encoding: 'utf8',
  });
  const states = query.stdout.split('\n');
  const missing = [...new Set(wanted)].filter((name) => !states.includes(`${name} installed`));
  if (missing.length === 0) return;

  say(`Installing system packages: ${missing.join(' ')}`);
  const install = `install -y --no-remove --no-install-recommends ${missing.join(' ')}`;
  // One broken third-party source fails the update, and need not stop the install.
  const script = `export DEBIAN_FRONTEND=noninteractive; ${APT_GET} update; ${APT_GET} ${install}`;
  try {
    const [program, ...args] = asRoot(['sh', '-c', script], 'install system packages');
    run(program, args, { label: 'apt-get' });
  } catch (error) {
    throw new Failure(`${error.message}\nRun this as root, then try again:\n  apt-get ${install}`);
  }
}
