/** How a guest that runs one command is told what to run. */
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CROSS_BUILD } from '../cross.mjs';
import { ROOT } from '../shell.mjs';
import { writeInitramfs } from './initramfs.mjs';

/**
 * Packs what runs `command` in `cwd` into a file in `directory`, and returns its path. `system` is a tree that the guest
 * has for its root in place of the host's.
 */
export function jobInitramfs(directory, kernel, job) {
  return writeInitramfs(directory, kernel, {
    init: 'mount-root.sh',
    modules: ['overlay'],
    files: { job: describeJob(kernel, job), 'run-job.sh': readFileSync(join(ROOT, 'scripts/guest/run-job.sh')) },
    busybox: job.system && join(job.system, 'usr/bin/busybox'),
  });
}

/** Shell code that gives the guest's scripts their settings, and the command as their arguments. */
function describeJob(kernel, { command, cwd, system = '' }) {
  const node = system ? '/usr/bin/node' : realpathSync(process.execPath);
  const needed = [ROOT, cwd, node, ...command.filter((word) => word.startsWith('/tmp/'))];
  // The guest has a /tmp and a /run of its own, and these parts of the host's stay visible in them.
  const kept = needed.flatMap((path) => /^\/(?:tmp|run)\/[^/]+/.exec(path) ?? []).filter(existsSync);
  const added = system ? [cwd, ROOT].filter((path) => !existsSync(join(system, path))) : [];
  const path = [dirname(node), '/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin'];
  const settings = {
    directory: cwd,
    modules: kernel.modules,
    search_path: [...new Set(path)].join(':'),
    kept: [...new Set(kept)].join('\n'),
    system,
    added: [...new Set(added)].join('\n'),
    cross_build: join(ROOT, CROSS_BUILD),
  };
  const assignments = Object.entries(settings).map(([name, value]) => `${name}=${quote(value)}\n`);
  return `${assignments.join('')}set -- ${command.map(quote).join(' ')}\n`;
}

function quote(text) {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
