/** A podman container in a lab. Its image is a few files of its own, with the machine's /usr mounted in. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { Lab } from './lab';
import { type Placement, USER } from './site';

/** Neither exists outside the container. */
export const HOME = '/home/dev';
export const PROJECT = '/workspaces/app';

/** The host's id for the root of a user namespace. */
const MAPPED_ROOT = 470_000;
/** There the test user has this id, as under `--userns=keep-id:uid=1000`. */
const INNER_UID = 1000;

/** crun refuses a hybrid cgroup tree, and podman leaves a lock in /dev/shm. PWD would be the host's. */
const PREPARE = `
  set -e
  [ -e /sys/fs/cgroup/cgroup.controllers ] || mount -t cgroup2 none /sys/fs/cgroup
  mount -t tmpfs none /dev/shm
  exec env -u PWD "$@"
`;

export interface ContainerOptions {
  userNamespace?: boolean;
  /** The image's files. Those in the home are the user's. */
  files?: Record<string, string>;
  /** More options of `podman run`. */
  flags?: string[];
}

export interface Container {
  /** Put a command after these words. The lab's workspace is mounted at `PROJECT`. */
  launcher: string[];
  placement: Placement;
}

function makeImage(lab: Lab, image: string, { userNamespace, files }: ContainerOptions): void {
  const uid = userNamespace ? INNER_UID : USER.uid;
  const accounts = {
    '/etc/passwd': `root:x:0:0::/root:/bin/sh\ndev:x:${uid}:${uid}::${HOME}:/bin/bash\n`,
    '/etc/group': `root:x:0:\ndev:x:${uid}:\n`,
  };
  for (const folder of [HOME, '/tmp', '/usr/lib']) fs.mkdirSync(image + folder, { recursive: true });
  for (const [path, text] of Object.entries({ ...accounts, ...files })) {
    fs.mkdirSync(dirname(image + path), { recursive: true });
    fs.writeFileSync(image + path, text);
  }
  for (const name of ['bin', 'sbin', 'lib', 'lib64']) fs.symlinkSync(`usr/${name}`, join(image, name));
  fs.copyFileSync(lab.act, join(image, 'claude'));
  fs.copyFileSync('/usr/bin/ps', join(image, 'ps'));
  execFileSync('chmod', ['-R', 'a+rX', image]);
  if (userNamespace) execFileSync('chown', ['-hR', `${MAPPED_ROOT}:${MAPPED_ROOT}`, image]);
  execFileSync('chown', ['-hR', `${USER.uid}:${USER.uid}`, image + HOME]);
  fs.chmodSync(join(image, 'tmp'), 0o1777);
}

/** `/claude` in it is a copy of `act`, and `/ps` is the image's own. It shares the lab's network, and stays in the daemon's scope. */
export function containerIn(lab: Lab, options: ContainerOptions = {}): Container {
  const dir = fs.mkdtempSync(join(lab.site.dir, 'container-'));
  fs.chmodSync(dir, 0o755);
  makeImage(lab, join(dir, 'image'), options);
  const ids = [`0:${MAPPED_ROOT}:${INNER_UID}`, `${INNER_UID}:${USER.uid}:1`];
  const mapping = ids.flatMap((range) => [`--uidmap=${range}`, `--gidmap=${range}`]);
  const shared = ['/usr', '/etc/alternatives', `${lab.site.dir}/bin`, `${lab.site.dir}/product`];
  // In the lab's /run, since an overlay's upper layer cannot lie on every file system.
  const storage = `/run/${dir.split('/').pop()}`;
  return {
    launcher: [
      ...['podman', `--root=${storage}/root`, `--runroot=${storage}/run`, `--tmpdir=${storage}/tmp`],
      ...['--storage-driver=vfs', '--runtime=crun', '--cgroup-manager=cgroupfs', '--events-backend=none'],
      ...['run', '--interactive', '--cgroups=disabled', '--network=host', '--log-driver=none'],
      // Its own limits are higher than some machines allow.
      ...['--ulimit=nofile=4096', '--ulimit=nproc=4096'],
      ...['--env-host', `--env=HOME=${HOME}`, '--user=dev', `--workdir=${PROJECT}`],
      ...[`--volume=${lab.workspace}:${PROJECT}`, ...shared.map((path) => `--volume=${path}:${path}:ro`)],
      ...(options.userNamespace ? mapping : []),
      ...(options.flags ?? []),
      ...['--rootfs', `${dir}/image:O`],
    ],
    placement: { uid: 0, wrap: ['unshare', '--mount', 'sh', '-c', PREPARE, 'sh'] },
  };
}
