/** The daemon's own costs: commands, reloads, memory and idling. */
import { setTimeout as pause } from 'node:timers/promises';
import { defaultPack, type Lab } from '../test/harness';
import { execute } from '../test/harness/commands';
import { inLab } from './lab';
import { elapsedMs, median, medianMs, repeat, report, reportGrowth } from './report';
import { manyRules } from './rules';
import { cgroupCpuMs, cpuMs, mapsMb, memoryMb } from './usage';

const ROUNDS = 7;
const SESSIONS = 200;
/** The pool's spare thread ends after a minute, and V8 gives memory back some time after that. */
const SETTLE_MS = 75_000;
const IDLE_MS = 30_000;

async function timeCommand(lab: Lab, measure: string, argv: string[], atMost: number, uid?: number): Promise<void> {
  const value = await medianMs(ROUNDS, async () => {
    const { status, stderr } = await execute(lab, argv, { uid });
    if (status !== 0) throw new Error(stderr);
  });
  report({ measure, value, unit: 'ms', atMost });
}

function reportMemory(lab: Lab, when: string, atMost: number): void {
  const beside = `heaps and stacks ${memoryMb(lab.daemon.pid, 'RssAnon').toFixed(0)} MB`;
  report({ measure: `RSS, ${when}`, value: memoryMb(lab.daemon.pid, 'VmRSS'), unit: 'MB', beside, atMost });
}

/** Of the daemon, its gate and its reason writer. */
async function reportIdleCpu(lab: Lab, when: string, atMost?: number): Promise<void> {
  const service = `${lab.site.cgroup}/service`;
  const before = cgroupCpuMs(service);
  const ms = await elapsedMs(() => pause(IDLE_MS));
  report({ measure: `CPU, ${when}`, value: (100 * (cgroupCpuMs(service) - before)) / ms, unit: '%', atMost });
}

async function measureSessions(lab: Lab): Promise<void> {
  const { pid } = lab.daemon;
  const start = cpuMs(pid);
  await repeat(SESSIONS / 10, () => lab.session('detected'));
  const [cpu, memory] = [cpuMs(pid) - start, memoryMb(pid, 'VmRSS')];
  await repeat(SESSIONS - SESSIONS / 10, () => lab.session('detected'));
  reportGrowth('sessions', 'CPU to start them', cpu, cpuMs(pid) - start, 'ms');
  reportGrowth('sessions', 'RSS', memory, memoryMb(pid, 'VmRSS'), 'MB');
  await reportIdleCpu(lab, `${SESSIONS} idle sessions`);
  reportMemory(lab, `${SESSIONS} sessions`, 250);
  await timeCommand(lab, `akctl sessions, ${SESSIONS} of them`, ['akctl', 'sessions'], 250);
  await lab.killAll();
}

async function measureReloads(lab: Lab): Promise<void> {
  await lab.session('detected');
  const times = await repeat(ROUNDS, (round) => {
    lab.writePolicy(manyRules(1000, round));
    return elapsedMs(() => lab.daemon.client.reload());
  });
  const beside = `the first ${times[0].toFixed(0)} ms`;
  report({ measure: 'Load, compile and swap 1,000 rules', value: median(times), unit: 'ms', beside, atMost: 500 });
}

async function measure(lab: Lab): Promise<void> {
  const run = ['agentknox', 'run', '--', 'true'];
  await timeCommand(lab, 'agentknox run -- true, with a private daemon', run, 1000, 0);
  lab.writePolicy(...defaultPack());
  await lab.start();
  await pause(SETTLE_MS - IDLE_MS);
  await reportIdleCpu(lab, 'idle', 0.5);
  reportMemory(lab, 'idle', 120);
  report({ measure: "The kernel's maps and rings, which RSS leaves out", value: mapsMb(lab.daemon.pid), unit: 'MB' });
  await timeCommand(lab, 'agentknox run -- true, joining the daemon', run, 1000);
  await measureSessions(lab);
  await measureReloads(lab);
}

void inLab(measure);
