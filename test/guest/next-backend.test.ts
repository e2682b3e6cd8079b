/** A kernel where BPF-LSM works, but which rejects one of our LSM programs, and then a tracing program too. */
import { privateLab } from '../harness';
import { execute } from '../harness/commands';
import { spoilProgram } from '../harness/spoil';

const REJECTION = 'the kernel rejected the programs of bpf-lsm at on_mmap';

let lab: Awaited<ReturnType<typeof privateLab>>;
beforeAll(async () => {
  lab = await privateLab();
  await spoilProgram(lab, 'lsm/mmap_file');
  lab.write('.ssh/id_ed25519', 'secret\n');
});
afterAll(() => lab.close());

test('doctor names the program, and the next backend', async () => {
  const { stdout } = await execute(lab, ['agentknox', 'doctor'], { uid: 0 });
  expect(stdout).toMatch(/ok +backend +bpf-trace/);
  expect(stdout).toMatch(new RegExp(`gap +BPF-LSM .*${REJECTION}.*\n +Upgrade AgentKnox`));
});

test('a daemon that was told to use bpf-lsm does not start', async () => {
  const env = { AGENTKNOX_ENFORCERBACKEND: 'bpf-lsm' };
  const { status, stdout, stderr } = await execute(lab, ['agentknox', `-scope=${lab.scope}`], { uid: 0, env });
  expect([status, stdout + stderr]).toEqual([1, expect.stringContaining('on_mmap')]);
});

test('with bpf-trace rejected too, auto guards with the fallback, and the log, the status and run all say why', async () => {
  await spoilProgram(lab, 'fmod_ret/security_mmap_file');
  const daemon = await lab.start({ expected: 'fallback' });
  await lab.policy({ rules: [{ name: 'key', when: { system: { op: 'read', path: '~/.ssh/*' } }, effect: 'Block' }] });
  expect(daemon.log()).toMatch(new RegExp(`"level":"error".*${REJECTION}`));
  expect((await daemon.client.status()).canary).toEqual({
    passed: false,
    detail: expect.stringMatching(`${REJECTION}.* of bpf-trace at on_mmap_`),
  });
  const argv = ['agentknox', 'run', '--', 'cat', `${lab.home}/.ssh/id_ed25519`];
  const { stdout, stderr } = await execute(lab, argv);
  expect([stdout, stderr]).toEqual(['', expect.stringContaining(REJECTION)]);
  expect(stderr).toContain('refused: read');
});
