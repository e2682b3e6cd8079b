/** A whole Debian machine on a disk of its own, with systemd as its first process. */
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached, KEYRING, MIRROR } from '../debian-archive.mjs';
import { installPackages, PACKAGES } from '../setup.mjs';
import { asRoot, CACHE, ROOT, run, SYSTEM_PATH } from '../shell.mjs';
import { writeInitramfs } from './initramfs.mjs';
import { guestKernel } from './kernel.mjs';
import { port, qemuCommand, sharing } from './qemu.mjs';

/** Besides Debian's essential packages: systemd, and what ours depends on. */
const INSTALLED = ['systemd-sysv', 'libelf1t64', 'libstdc++6', 'passwd'];

/** The tree belongs to root, so the same command removes it. */
const MAKE_DISK = `
  trap 'rm -rf --one-file-system tree' EXIT
  mmdebstrap --quiet --variant=essential --dpkgopt=force-unsafe-io "$@" &&
    mkfs.ext4 -q -F -d tree disk 2G`;

/** Debian 13 is new enough for a package that any supported host has built. */
function systemdDisk() {
  return cached('systemd-disk', 'a Debian disk for the systemd guest', (work) => {
    writeFileSync(join(work, 'disk'), '');
    const source = `deb [signed-by=${KEYRING}] ${MIRROR}/debian trixie main`;
    const command = [
      'unshare',
      '--mount',
      'sh',
      '-c',
      MAKE_DISK,
      'sh',
      `--include=${INSTALLED}`,
      'trixie',
      'tree',
      source,
    ];
    const [program, ...args] = asRoot(command, "install Debian on a guest's disk");
    run(program, args, { cwd: work, label: 'mmdebstrap', env: { ...process.env, PATH: SYSTEM_PATH } });
    return join(work, 'disk');
  });
}

/**
 * Writes the command line that boots the machine to .cache/systemd-guest/command.json. QEMU prints the console, and
 * serve-shell.sh answers on its descriptor 3. The folder `shared` is the guest's /mnt. Changes to the disk outlast a
 * reboot, and are thrown away when QEMU ends.
 */
export async function prepareSystemdGuest(shared) {
  installPackages([...PACKAGES.guest, ...PACKAGES.systemdGuest]);
  const [disk, kernel] = [await systemdDisk(), await guestKernel('6.12', 'amd64')];
  const directory = join(CACHE, 'systemd-guest');
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory);
  const initramfs = writeInitramfs(directory, kernel, {
    init: 'mount-disk.sh',
    modules: ['virtio_blk', 'crc32c_generic', 'ext4'],
    files: { 'serve-shell.sh': readFileSync(join(ROOT, 'scripts/guest/serve-shell.sh')) },
  });
  const command = [
    ...qemuCommand(kernel.image, initramfs, { arch: 'amd64', cpus: 1 }),
    ...['-drive', `file=${disk.replaceAll(',', ',,')},format=raw,if=virtio,snapshot=on`],
    ...['-serial', 'stdio', ...sharing(shared, 'shared'), ...port('shell', 3)],
  ];
  writeFileSync(join(directory, 'command.json'), JSON.stringify(command));
}
