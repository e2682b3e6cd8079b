/** What 1,000 watched values add to a tool's output and to a build. Takes the number of rounds. */
import { defaultPack, type Lab, type Session } from '../test/harness';
import { newSecret } from '../test/harness/secrets';
import { inLab, outputOf } from './lab';
import { layOutProjects, WORKLOADS } from './projects';
import { median, report } from './report';

const ROUNDS = Number(process.argv[2] ?? 9);
const VALUES = 1000;

/** Each prints 100 MB. */
const TOOLS = {
  'grep over logs': 'grep -h -e INFO -e WARN big.log',
  'awk, reformatting logs': "awk '{ $1 = $1; print }' big.log",
  'Python, printing lines': `python3 -c 'for line in open("big.log"): print(line, end="")'`,
  'cat, which does nothing else': 'cat big.log',
};

/** Like a real agent, it is a Node program that collects what its tool prints. It answers with the time taken. */
const AGENT = `const { spawnSync } = require('node:child_process');
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const start = performance.now();
  const { status, stdout } = spawnSync('sh', ['-c', line], { maxBuffer: 1 << 28, stdio: ['ignore', 'pipe', 'ignore'] });
  console.log(status === 0 && stdout.length >= 1e8 ? performance.now() - start : NaN);
});`;

function logLines(): string {
  const line = (n: number): string =>
    `2030-01-01T00:00:${n % 60}Z ${n % 7 ? 'INFO' : 'WARN'} GET /api/orders/${(n * 7919) % 1e6} took ${n % 997} ms for user-${(n * 31).toString(36)}\n`;
  const lines: string[] = [];
  for (let size = 0; size < 1e8;) size += lines[lines.push(line(lines.length)) - 1].length;
  return lines.join('');
}

async function startAgent(lab: Lab, cwd: string): Promise<(script: string) => Promise<number>> {
  const agent = lab.spawn(['node', lab.write('bin/gemini', AGENT)], { cwd });
  await lab.watch(agent.pid!);
  return (script) =>
    new Promise((resolve) => {
      agent.stdout.once('data', (text) => resolve(Number(text)));
      agent.stdin.write(`cd ${lab.workspace}; ${script}\n`);
    });
}

/** The two run in turn, in sessions that differ only in their workspace's .env. */
async function compare(measure: string, atMost: number, ...pair: (() => Promise<number>)[]): Promise<void> {
  const times: number[][] = [[], []];
  for (let round = -1; round < ROUNDS; round++) {
    for (const side of round % 2 ? [0, 1] : [1, 0]) times[side][Math.max(round, 0)] = await pair[side]();
  }
  const [without, watched] = times.map(median);
  const beside = `${without.toFixed(0)} ms with no values, ${watched.toFixed(0)} ms with ${VALUES}`;
  report({ measure, value: watched / without, unit: '×', beside, atMost });
}

async function measure(lab: Lab): Promise<void> {
  await layOutProjects(lab);
  lab.write('project/big.log', logLines());
  const settings = Array.from({ length: VALUES }, (_, n) => `TOKEN_${n}=${newSecret()}\n`);
  const places = ['none', 'many'].map((name) => lab.mkdir(name));
  lab.write('many/.env', settings.join(''));
  await lab.start({ config: { undo: false } });
  await lab.policy(...defaultPack().filter((text) => text.includes('op: expose')));

  const agents = [await startAgent(lab, places[0]), await startAgent(lab, places[1])];
  for (const [name, script] of Object.entries(TOOLS)) {
    await compare(`100 MB from ${name}`, 1.05, ...agents.map((run) => () => run(script)));
  }
  const sessions = [
    await lab.session('detected', { cwd: places[0] }),
    await lab.session('detected', { cwd: places[1] }),
  ];
  const [name, script] = Object.entries(WORKLOADS).find(([each]) => each.includes('C build'))!;
  const build = async (session: Session): Promise<number> => {
    const start = performance.now();
    await outputOf(session.sh(`cd ${lab.workspace}; ${script}`));
    return performance.now() - start;
  };
  await compare(name, 1.02, ...sessions.map((session) => () => build(session)));
}

void inLab(measure);
