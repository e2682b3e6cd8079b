import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { capture, ROOT, run, SYSTEM_PATH } from '../shell.mjs';

const BOOT_MODULES = ['virtio_pci', 'virtio_console', '9pnet_virtio', '9p', 'overlay'];

/** Packs what boots `kernel` and runs `command` in `cwd` into a file in `directory`, and returns its path. */
export function writeInitramfs(directory, kernel, { command, cwd }) {
  const tree = join(directory, 'tree');
  mkdirSync(join(tree, 'guest/modules'), { recursive: true });
  copyFileSync('/bin/busybox', join(tree, 'guest/busybox'));
  writeFileSync(join(tree, 'init'), readFileSync(join(ROOT, 'scripts/guest/mount-root.sh')), { mode: 0o755 });
  copyFileSync(join(ROOT, 'scripts/guest/run-job.sh'), join(tree, 'guest/run-job.sh'));
  writeFileSync(join(tree, 'guest/job'), describeJob(kernel, command, cwd));
  bootModules(kernel).forEach((path, index) => {
    const target = join(tree, 'guest/modules', `${String(index).padStart(2, '0')}-${basename(path, '.xz')}`);
    writeFileSync(target, capture('xz', ['-dcf', path], { encoding: 'buffer' }));
  });

  const archive = join(directory, 'initramfs.cpio');
  const input = readdirSync(tree, { recursive: true }).sort().join('\n');
  run('cpio', ['--quiet', '-o', '-H', 'newc', '-R', '0:0', '-O', archive], { cwd: tree, input, stdio: ['pipe', 2, 2] });
  return archive;
}

/** The module files in the order in which they load. */
function bootModules({ tree, release }) {
  const args = ['-d', tree, '-S', release, '-C', '/dev/null', '--show-depends', '-a', ...BOOT_MODULES];
  const plan = capture('modprobe', args, { env: { PATH: SYSTEM_PATH } });
  return [...new Set(Array.from(plan.matchAll(/^insmod (.+\.ko(?:\.xz)?)/gm), ([, path]) => path))];
}

/** Shell code that gives the guest's scripts their settings, and the command as their arguments. */
function describeJob(kernel, command, cwd) {
  const node = realpathSync(process.execPath);
  // The guest has a /tmp and a /run of its own, and these parts of the host's stay visible in them.
  const needed = [ROOT, cwd, node, ...command.filter((word) => word.startsWith('/tmp/'))];
  const kept = needed.flatMap((path) => /^\/(?:tmp|run)\/[^/]+/.exec(path) ?? []).filter(existsSync);
  const path = [dirname(node), '/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin'];
  const settings = {
    directory: cwd,
    node,
    modules: kernel.modules,
    search_path: [...new Set(path)].join(':'),
    kept: [...new Set(kept)].join('\n'),
  };
  const assignments = Object.entries(settings).map(([name, value]) => `${name}=${quote(value)}\n`);
  return `${assignments.join('')}set -- ${command.map(quote).join(' ')}\n`;
}

function quote(text) {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
