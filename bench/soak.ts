/** Sessions come and go, policies reload, events flood and the daemon is killed, while canaries try what is refused. */
import { randomInt } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { COUNTERS } from '../src/model/generated/bpf';
import { defaultPack, type Lab, type Mode, type Session, until } from '../test/harness';
import { blockRead } from '../test/harness/commands';
import { at, connectRule, PORT, startServer } from '../test/harness/network';
import { entriesOf, inLab, lostEvents, numberedFiles, outputOf } from './lab';
import { tallyLog } from './log-tally';
import { median, repeat, report, type Row } from './report';
import { manyRules } from './rules';
import { memoryMb } from './usage';

const MINUTES = Number(process.argv[2] ?? 30);
const CYCLE_MS = 10_000;
/** The daemon is killed in each of the first cycles. One daemon serves the rest, so that a leak would show. */
const SHARE_WITH_KILLS = Number(process.argv[3] ?? 1 / 3);
const CANARY_US = 100_000;
const FILES = 1000;
const FLOOD = 50_000;
/** More than the ring holds. */
const OVERFLOW = 300_000;
const CHURN: Mode[] = ['detected', 'detected', 'detected', 'detected', 'run'];
const WORK = 'd=$(mktemp -d -p .) && cat .env >$d/a; mv $d/a $d/b; rm -r $d; cat ~/key; true';
/** What a daemon takes from both rings at once. */
const LARGEST_BATCH = 2500;
/** The pinned maps that hold something of a live session. The rest are settings, or caches of a fixed size. */
const SESSION_MAPS = ['members', 'threads', 'aliases', 'grants', 'table_guards'];

function check(row: Row & { atMost: number }): void {
  report(row);
  if (!(row.value <= row.atMost)) process.exitCode = 1;
}

async function soak(lab: Lab): Promise<void> {
  const [prefix, key] = [numberedFiles(lab, FILES), lab.write('key', 'secret')];
  const canaries = [
    ['read', key],
    ['connect', at('127.0.0.1')],
  ];
  const rules = [blockRead('canary', key), connectRule('canary-port', 'Block', { port: PORT })];
  const load = (cycle: number): Promise<void> => lab.policy({ rules }, ...defaultPack(), manyRules(100, cycle));
  let [sessions, kills] = [0, 0];
  const begin = (mode: Mode): Promise<Session> => (sessions++, lab.session(mode));

  async function churn(mode: Mode): Promise<void> {
    const session = await begin(mode);
    await outputOf(session.sh(WORK));
    await session.close();
    await session.ended();
  }

  async function killDaemon(): Promise<void> {
    await pause(randomInt(1000));
    await lab.daemon.stop('SIGKILL');
    await pause(randomInt(2000));
    await lab.start();
    kills++;
  }

  lab.write('project/.env', 'A=1');
  await startServer(lab, [lab.act, 'sink', `${PORT}`], { ready: 'ready' });
  const control = await lab.outside();
  await outputOf(control.self('link', key, 'key-too'));
  await lab.start();
  await load(0);
  const logged = tallyLog(join(lab.stateDir, 'wal'));
  const following = setInterval(logged, 200).unref();
  const [flooder, ...cages] = [await begin('detected'), await begin('detected'), await begin('run')];
  for (const cage of cages) for (const verbs of canaries) await outputOf(cage.self('loop', CANARY_US, verbs));

  const memory: number[] = [];
  const [start, length] = [performance.now(), MINUTES * 60_000];
  for (let cycle = 1; performance.now() < start + length; cycle++) {
    const killing = performance.now() < start + length * SHARE_WITH_KILLS;
    const flood = (count: number): Promise<string> => outputOf(flooder.child('pace_opens', prefix, FILES, 1e7, count));
    const disturb = async (): Promise<void> => {
      await Promise.all([flood(FLOOD), load(cycle), repeat(2, () => Promise.all(CHURN.map(churn)))]);
      if (killing) await Promise.all([flood(cycle % 5 ? FLOOD : OVERFLOW), killDaemon()]);
      // Without the rules, each canary would pass.
      for (const verbs of canaries) await outputOf(control.self(verbs));
    };
    await Promise.all([disturb(), pause(CYCLE_MS)]);
    if (!killing) memory.push(memoryMb(lab.daemon.pid, 'VmRSS'));
    lab.daemon.alerts.length = lab.daemon.states.length = 0;
  }

  const tally = { passed: 0, failed: 0 };
  for (const cage of cages.flatMap((each) => canaries.map(() => each))) {
    const { passed, failed } = JSON.parse(await outputOf(cage.self('stop')));
    [tally.passed, tally.failed] = [tally.passed + passed, tally.failed + failed];
  }
  const story = `${tally.failed} refused, over ${MINUTES} minutes, ${sessions} sessions and ${kills} kills`;
  check({ measure: 'Canaries that passed', value: tally.passed, unit: 'tries', beside: story, atMost: 0 });

  const quarter = Math.ceil(memory.length / 4);
  const [earlier, later] = [median(memory.slice(quarter, 2 * quarter)), median(memory.slice(-quarter))];
  const beside = `${earlier.toFixed(0)} to ${later.toFixed(0)} MB`;
  check({
    measure: "RSS: the last daemon's last quarter to its second",
    value: later / earlier,
    unit: '×',
    beside,
    atMost: 1.1,
  });

  await lab.killAll();
  const { client } = lab.daemon;
  await until('the sessions to end', async () => (await client.sessions()).every(({ state }) => state === 'ended'));
  await client.inspect(flooder.id);
  const left = SESSION_MAPS.filter((map) => entriesOf(lab, map).length > 0);
  check({ measure: 'Maps that are not empty', value: left.length, unit: 'maps', beside: left.join(), atMost: 0 });

  clearInterval(following);
  const produced = Number(entriesOf(lab, 'counters')[0].value.readBigUInt64LE(COUNTERS.at.seq));
  const [kept, lost] = [logged() + 2 * sessions, await lostEvents(lab)];
  const sums = `${produced} produced, ${kept} logged, ${lost} counted as lost`;
  const missing = produced - kept - lost;
  check({
    measure: 'Neither logged nor counted',
    value: Math.max(0, missing),
    unit: 'events',
    beside: sums,
    atMost: 0,
  });
  check({
    measure: 'Both logged and counted',
    value: Math.max(0, -missing),
    unit: 'events',
    atMost: kills * LARGEST_BATCH,
  });
}

void inLab(soak);
