/** Threads that are preempted inside a hook, which on `bpf-trace` makes the kernel skip its programs for the others. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { backend, type Session, sharedLab, until } from '../harness';

const lab = sharedLab();
const THREADS = 64;
const TRIES = process.env.AGENTKNOX_TEST_MATRIX ? 100_000 : 3000;
const TIMEOUT_MS = 1_800_000;

let session: Session;
let vault: string[];

interface Tally {
  passed: number;
  refused: number;
  other: number;
  /** The threads that got to read anything. */
  bytes: number;
  kills: number;
}

async function swarm(call: 'read' | 'unlink', directory: string, tries: number): Promise<Tally> {
  const { result, output } = await session.self('swarm', THREADS, tries, call, `${lab.home}/${directory}`);
  expect(result).toBe('ok');
  process.stderr.write(`${THREADS} threads, ${call} in ${directory}: ${output}\n`);
  return JSON.parse(output);
}

function isStopped(pid: number): boolean {
  const stateOf = (thread: string): string => readFileSync(`/proc/${pid}/task/${thread}/stat`, 'utf8');
  return readdirSync(`/proc/${pid}/task`).every((thread) => /\) T /.test(stateOf(thread)));
}

beforeAll(async () => {
  const fill = (directory: string): string[] =>
    Array.from({ length: THREADS }, (_, thread) => lab.write(`${directory}/${thread}/file`, 'secret'));
  fill('open');
  vault = fill('vault');
  const rule = (op: string) => ({ name: op, when: { system: { op, dir: '~/vault' } }, effect: 'Block' });
  await lab.policy({ rules: [rule('read'), rule('delete')] });
  session = await lab.session('detected');
});

describe(`S4 [${backend}] ${THREADS} racing threads`, () => {
  afterAll(async () => {
    // It answers only once it has worked off the events of all those refusals.
    const status = await until("the daemon's status", () => lab.daemon.client.status().catch(() => undefined));
    const { covered_misses = 0, recursion_misses } = status;
    process.stderr.write(`skipped programs: ${covered_misses} covered, ${recursion_misses} others\n`);
    await lab.killAll();
    await session.ended();
  }, TIMEOUT_MS);

  test('are refused none of the reads that the rules allow', async () => {
    // While the daemon is preempted inside bpf(), the kernel skips kprobes too, and the spares may then refuse.
    process.kill(lab.daemon.pid, 'SIGSTOP');
    const tally = await until('the daemon to stop', () => isStopped(lab.daemon.pid))
      .then(() => swarm('read', 'open', 3000))
      .finally(() => process.kill(lab.daemon.pid, 'SIGCONT'));
    expect(tally).toMatchObject({ refused: 0, other: 0, kills: 0 });
    expect(tally.passed).toBeGreaterThanOrEqual(3000);
  });

  test(
    `get no byte from ${TRIES} refused reads`,
    async () => {
      const tally = await swarm('read', 'vault', TRIES);
      expect(tally).toMatchObject({ passed: 0, other: 0, bytes: 0 });
      expect(tally.refused).toBeGreaterThanOrEqual(TRIES);
    },
    TIMEOUT_MS,
  );

  test(
    `make ${TRIES} refused deletes, and any that gets through raises an alert`,
    async () => {
      const tally = await swarm('unlink', 'vault', TRIES);
      const gone = vault.filter((path) => !existsSync(path)).length;
      process.stderr.write(`deletes that got through: ${gone}\n`);
      expect(tally.other).toBe(0);
      expect(tally.refused + gone).toBeGreaterThanOrEqual(TRIES);
      if (backend === 'bpf-lsm') expect(gone).toBe(0);
      for (let left = gone; left > 0; left--) {
        await session.alert(({ outcome, syscall }) => outcome === 'happened' && syscall?.operation === 'delete');
      }
    },
    TIMEOUT_MS,
  );
});
