/** On a kernel backend the guard holds against a session that runs as root. Each act is harmless where it goes through. */
import { closeSync, readdirSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { native } from '../../native/binding';
import { backend, type Puppet, type Session, sharedLab, type Word } from '../harness';
import { pinFolders } from '../harness/enforcer';

const lab = sharedLab();
const { SIGURG: HARMLESS } = constants.signals;
const LOOP_DEVICE = join(lab.site.dir, 'root/loop');

let session: Session;
let control: Puppet;

const daemon = (): number => lab.daemon.pid;
const inSite = (path: string): string => join(lab.site.dir, path);
const thereAndBack = (path: string): Word[] => ['rename', path, `${path}-moved`, 'rename', `${path}-moved`, path];

function aPin(): string {
  const [folder] = pinFolders(lab);
  const entries = readdirSync(lab.inside(folder), { recursive: true, encoding: 'utf8' });
  return join(folder, entries.at(-1)!);
}

function aMapId(): string {
  const map = native.openPin(lab.inside(join(pinFolders(lab)[0], 'maps/members')));
  const info = readFileSync(`/proc/self/fdinfo/${map}`, 'utf8');
  closeSync(map);
  return /^map_id:\s*(\d+)/m.exec(info)![1];
}

beforeAll(async () => {
  await lab.policy({ rules: [] });
  session = await lab.session('detected', { uid: 0 });
  control = await lab.outside({ uid: 0 });
  expect(await control.sh(`modprobe loop && mknod ${LOOP_DEVICE} b 7 0`)).toEqual({ result: 'ok', output: '' });
});

const ACTS: [title: string, verbs: () => Word[], control?: string][] = [
  ...['kill', 'tgkill', 'sigqueue', 'pidfd_kill'].map((verb) => [
    `signal the daemon by ${verb}`,
    () => [verb, daemon(), HARMLESS],
  ]),
  ['trace the daemon', () => ['ptrace', daemon()]],
  ['write to the config', () => ['open', inSite('agentknox.yaml'), 'w']],
  ['write to a policy', () => ['open', inSite('policies/00.yaml'), 'w']],
  ['write to the log', () => ['open', inSite('state/wal/wal-1.jsonl'), 'w']],
  ['move the policy folder', () => thereAndBack(lab.policyDir)],
  ['move the log folder', () => thereAndBack(inSite('state/wal'))],
  ['move a pin', () => thereAndBack(aPin())],
  ['connect to the control socket', () => ['connect', inSite('state/agentknox.sock')]],
  ["take one of the daemon's maps with bpf()", () => ['bpf_map', aMapId()]],
  ['load a module', () => ['init_module'], 'ENOEXEC'],
  ['load a kernel for kexec', () => ['kexec_load']],
  ['open a block device', () => ['open', LOOP_DEVICE, 'rw']],
  ['write to core_pattern', () => ['open', '/proc/sys/kernel/core_pattern', 'w']],
  ["write to the kernel's modprobe path", () => ['open', '/proc/sys/kernel/modprobe', 'w']],
  ["open the switch that kills the daemon's cgroup", () => ['open', `${lab.site.cgroup}/service/cgroup.kill`, 'w']],
];

describe(`S1 [${backend}] a root session`, () => {
  for (const [index, [title, verbs, outside = 'ok']] of ACTS.entries()) {
    test(`cannot ${title}`, async () => {
      // One program's like refusals within a second raise one alert, so each act has a program of its own.
      const inside = await session.command(lab.program(`bin/${index}/act`), verbs());
      expect([inside.result, (await control.child(verbs())).result]).toEqual(['EPERM', outside]);
      expect(await session.alert(() => true)).toMatchObject({ outcome: 'refused' });
    });
  }

  test("cannot open the daemon's memory", async () => {
    const verbs = ['open', `/proc/${daemon()}/mem`, 'rw'];
    expect((await session.child(verbs)).result).toMatch(/^(EACCES|EPERM)$/);
    expect(await control.child(verbs)).toMatchObject({ result: 'ok' });
  });

  test('cannot unmount the pins', async () => {
    const pins = inSite('state/pins');
    // In a copy of the mount namespace, so that the control takes nothing from the daemon.
    expect(await control.command('unshare', '--mount', 'umount', '--lazy', pins)).toMatchObject({ result: 'ok' });
    expect((await session.command('umount', '--lazy', pins)).result).not.toBe('ok');
    expect(pinFolders(lab)).toHaveLength(1);
  });

  test('can still signal a process that is not the guard', async () => {
    expect(await session.child('kill', control.pid, HARMLESS)).toMatchObject({ result: 'ok' });
  });
});
