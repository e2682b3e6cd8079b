/** Work that is nearly all opens and changes, under `run` on the fallback and bare. Takes the number of pairs. */
import { defaultPack, type Lab, type Puppet } from '../test/harness';
import { inLab, lostEvents, outputOf } from './lab';
import { elapsedMs, median, report } from './report';

const PAIRS = Number(process.argv[2] ?? 5);

const WORK = [
  {
    name: '100 git commits',
    atMost: 1.35,
    script: `cd "$(mktemp -dp .)" && git init -q && for n in $(seq 100); do
      echo $n >note && git add . && git commit -qm $n || exit; done`,
  },
  { name: '30 C files', atMost: 1.12, script: 'cd sources && for source in *.c; do cc -c $source || exit; done' },
  {
    name: 'grep -r thrice over 20,000 files',
    atMost: 2,
    script: 'for n in 1 2 3; do grep -r needle tree || exit; done',
  },
  { name: 'cp -r and rm -r of them', atMost: 2, script: 'cp -r tree copy && rm -r copy' },
];

function layOut(lab: Lab): void {
  lab.write('.gitconfig', '[user]\nname = bench\nemail = bench@example.com\n');
  for (let n = 0; n < 30; n++) {
    lab.write(
      `project/sources/${n}.c`,
      `#include <stdio.h>\n#include <stdlib.h>\nint f(void) { return puts("${n}"); }\n`,
    );
  }
  for (let n = 0; n < 20_000; n++) lab.write(`project/tree/${n % 200}/${n}.txt`, n ? 'hay\n' : 'needle\n');
}

/** The wall time of each kind of work. */
async function timesOf(puppet: Puppet): Promise<number[]> {
  const times: number[] = [];
  for (const { script } of WORK) times.push(await elapsedMs(() => outputOf(puppet.sh(script))));
  await puppet.close();
  return times;
}

/** The bare half has no daemon, and none of its programs in the kernel. */
async function playPair(lab: Lab): Promise<{ bare: number[]; run: number[]; lost: number }> {
  const bare = await timesOf(await lab.outside());
  await lab.start({ config: { enforcerBackend: 'fallback' } });
  await lab.policy(...defaultPack());
  const session = await lab.session('run');
  const run = await timesOf(session);
  await session.ended();
  const lost = await lostEvents(lab);
  await lab.daemon.stop();
  return { bare, run, lost };
}

async function measure(lab: Lab): Promise<void> {
  layOut(lab);
  const pairs: Awaited<ReturnType<typeof playPair>>[] = [];
  while (pairs.length < PAIRS) pairs.push(await playPair(lab));
  const lost = pairs.reduce((sum, pair) => sum + pair.lost, 0);
  WORK.forEach(({ name, atMost }, index) => {
    const bare = median(pairs.map((pair) => pair.bare[index]));
    const value = median(pairs.map((pair) => pair.run[index])) / bare;
    const beside = `bare ${bare.toFixed(0)} ms; ${lost} events lost in all four jobs`;
    report({ measure: `${name}, run on the fallback: wall`, value, unit: '×', beside, atMost });
  });
}

void inLab(measure);
