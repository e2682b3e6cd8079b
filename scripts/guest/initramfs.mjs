import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { capture, ROOT, run, SYSTEM_PATH } from '../shell.mjs';

/** For the serial ports and the host's files. */
const COMMON_MODULES = ['virtio_pci', 'virtio_console', '9pnet_virtio', '9p'];

/**
 * Packs an initramfs into a file in `directory`, and returns its path. `init` is a script in this folder. In /guest it
 * finds busybox, the kernel's `modules`, and `files`, whose texts are given by name.
 */
export function writeInitramfs(directory, kernel, { init, modules, files = {}, busybox = '/bin/busybox' }) {
  const tree = join(directory, 'tree');
  mkdirSync(join(tree, 'guest/modules'), { recursive: true });
  copyFileSync(busybox, join(tree, 'guest/busybox'));
  writeFileSync(join(tree, 'init'), readFileSync(join(ROOT, 'scripts/guest', init)), { mode: 0o755 });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(tree, 'guest', name), text);
  bootModules(kernel, [...COMMON_MODULES, ...modules]).forEach((path, index) => {
    const target = join(tree, 'guest/modules', `${String(index).padStart(2, '0')}-${basename(path, '.xz')}`);
    writeFileSync(target, capture('xz', ['-dcf', path], { encoding: 'buffer' }));
  });

  const archive = join(directory, 'initramfs.cpio');
  const input = readdirSync(tree, { recursive: true }).sort().join('\n');
  run('cpio', ['--quiet', '-o', '-H', 'newc', '-R', '0:0', '-O', archive], { cwd: tree, input, stdio: ['pipe', 2, 2] });
  return archive;
}

/** The module files in the order in which they load. */
function bootModules({ tree, release }, names) {
  const args = ['-d', tree, '-S', release, '-C', '/dev/null', '--show-depends', '-a', ...names];
  const plan = capture('modprobe', args, { env: { PATH: SYSTEM_PATH } });
  return [...new Set(Array.from(plan.matchAll(/^insmod (.+\.ko(?:\.xz)?)/gm), ([, path]) => path))];
}
