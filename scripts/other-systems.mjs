/** What to tell someone whose system has no apt, so that set-up cannot install its packages. */
import { spawnSync } from 'node:child_process';

/** Each installer, and its names for the packages of the build where they are not Debian's. */
const INSTALLERS = [
  {
    command: 'dnf install',
    names: {
      'g++': 'gcc-c++',
      'libbpf-dev': 'libbpf-devel',
      'libelf-dev': 'elfutils-libelf-devel',
      'libnghttp2-dev': 'libnghttp2-devel',
      'zlib1g-dev': 'zlib-devel',
    },
  },
  {
    command: 'zypper install',
    names: {
      'g++': 'gcc-c++',
      'libbpf-dev': 'libbpf-devel',
      'libelf-dev': 'libelf-devel',
      'libnghttp2-dev': 'libnghttp2-devel',
      'zlib1g-dev': 'zlib-devel',
    },
  },
  {
    command: 'pacman -S --needed',
    names: {
      'g++': 'gcc',
      'libbpf-dev': 'libbpf',
      'libelf-dev': 'libelf',
      'libnghttp2-dev': 'libnghttp2',
      'zlib1g-dev': 'zlib',
    },
  },
];

const SAME_EVERYWHERE = ['clang', 'llvm', 'make'];

export const hasProgram = (name) => !spawnSync(name, ['--version'], { stdio: 'ignore' }).error;

/** Names `wanted`, which are Debian's packages, as a command for this system as far as it can. */
export function adviceFor(wanted) {
  const installer = INSTALLERS.find(({ command }) => hasProgram(command.split(' ')[0]));
  const nameOf = (name) => installer && (SAME_EVERYWHERE.includes(name) ? name : installer.names[name]);
  const packages = [...new Set(wanted)];
  const [known, others] = [packages.flatMap((name) => nameOf(name) ?? []), packages.filter((name) => !nameOf(name))];
  return [
    'This system has no apt, so nothing is installed for you. If the next step fails, install these as root:',
    ...(known.length > 0 ? [`  ${installer.command} ${known.join(' ')}`] : []),
    ...(others.length > 0 ? [`  its packages for Debian's ${others.join(' ')}`] : []),
  ].join('\n');
}
