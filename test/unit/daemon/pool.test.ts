import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openPool, type Pool } from '../../../src/workers/pool';
import { until } from '../../harness/until';
import { rig, rule } from './rig';

const dir = fs.mkdtempSync(join(tmpdir(), 'pool-'));
const faults = join(dir, 'faults');
const rules = Array.from({ length: 7 }, (_, at) => rule(`rule-${at}`));
const set = { version: 'v1', rules, victim: 'user-1', faults };
let pool: Pool;
let warnings: string[];

function open(plan: string[]): void {
  fs.writeFileSync(faults, plan.join('\n'));
  warnings = [];
  const warn = (_: object, message: string) => void warnings.push(message);
  const deadlinesMs = { arm: 3000, guard: 20_000, findNamedFiles: 20_000, compile: 20_000 };
  pool = openPool({
    log: { info: warn, warn, error: warn },
    filename: join(__dirname, 'faulty-worker.js'),
    deadlinesMs,
  });
}

afterEach(() => pool.close());
afterAll(() => fs.rmSync(dir, { recursive: true }));

test.each(['die', 'hang'])('a worker that would %s is replaced, and no actor sees it', async (fault) => {
  open([fault]);
  const lab = rig([], { pool });
  lab.generations[0].set = set;
  const [[victim, first], [neighbour, second]] = [lab.enrol(), lab.enrol()];
  lab.supervisor.route([first, second]);
  await lab.supervisor.named(neighbour.id).armed();
  if (fault === 'hang') expect(lab.maps.get(victim.serial).armed).toEqual({});

  await lab.supervisor.armAll();
  expect([victim, neighbour].map(({ serial }) => lab.maps.get(serial).armed)).toEqual([{ 1: [6] }, { 1: [6] }]);
  expect(warnings).toContain('replaced a policy worker that died or hung');
  expect(lab.logged).toEqual([]);
});

test('a task that kills three workers crashes only its own actor, which recovers', async () => {
  open(['die', 'die', 'die']);
  const lab = rig([], { pool });
  lab.generations[0].set = set;
  const victim = await lab.start();
  expect(lab.logged).toMatchObject([{ message: 'session actor crashed', session: victim.id }]);
  await until('the restarted actor to arm', () => lab.maps.get(victim.serial).files);
  expect(lab.maps.get(victim.serial).armed).toEqual({ 1: [6] });
});

test("a task's own failure is not retried", async () => {
  open(['fail', 'unused']);
  await expect(pool.armedRules(set, { user: 'user-1' } as never)).rejects.toThrow('too many states');
  expect(fs.readFileSync(faults, 'utf8')).toBe('unused');
});

test('searches for named files, however many, leave a thread for arming', async () => {
  open([]);
  const hold = join(dir, 'hold');
  const slow = { ...set, hold };
  const facts = { user: 'ann' } as never;
  const searches = Promise.allSettled([1, 2, 3, 4].map(() => pool.findNamedFiles(slow, facts)));
  await until('two searches', () => fs.existsSync(hold) && fs.statSync(hold).size >= 2);
  expect(await pool.armedRules(set, facts)).toEqual([3]);
  expect(fs.statSync(hold).size).toBe(2);
  await pool.close();
  await searches;
});

test('a thread is sent each set once', async () => {
  open([]);
  const cameWithTask = (given) => pool.tableGuard(given, { user: 'ann' } as never);
  const other = { ...set };
  const answers = [await cameWithTask(set), await cameWithTask(set), await cameWithTask(other)];
  expect(answers).toEqual([true, false, true]);
});
