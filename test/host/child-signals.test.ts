/** Real programs whose children keep ending, and whose handlers lack SA_RESTART, get under `run` what they get bare. */
import { defaultPack, privateLab, type Session } from '../harness';

const FINE = { result: 'ok', output: '' };

let lab: Awaited<ReturnType<typeof privateLab>>;
let session: Session;

beforeAll(async () => {
  lab = await privateLab();
  await lab.start();
  await lab.policy(...defaultPack());
  session = await lab.session('run');
});
afterAll(() => lab.close());

test.each([1, 2, 3])("a shell's globs find all 900 files, round %i", async (round) => {
  for (let directory = 0; directory < 300; directory++)
    for (const name of ['a', 'b', 'c']) lab.write(`project/${round}/in/${directory}/${name}.txt`);
  const job = '[ -e "$f" ] || continue; n=$((n+1)); gzip -c "$f" >out/$n.gz &';
  const loop = `for d in in/*; do for f in "$d"/*.txt; do ${job} done; done`;
  const done = await session.sh(`cd ${round}; mkdir out; n=0; ${loop}; wait; find out -name '*.gz' -size +0 | wc -l`);
  expect(done).toEqual({ result: 'ok', output: '900\n' });
});

test("Perl's 5,000 opens succeed", async () => {
  lab.write('project/a.txt');
  const script = `$SIG{CHLD} = sub { 1 while waitpid(-1, 1) > 0 };
    for (1..1000) { fork or exit; for (1..5) { open(F, "<a.txt") or die $! } }`;
  expect(await session.command('/usr/bin/perl', '-e', script)).toEqual(FINE);
});

test("Python's 2,500 renames and unlinks succeed", async () => {
  const script = `import os, signal
signal.signal(signal.SIGCHLD, lambda *_: None)
for _ in range(500):
    os.posix_spawn("/bin/true", ["true"], {})
    for _ in range(5):
        open("p", "w").close(); os.rename("p", "q"); os.unlink("q")`;
  expect(await session.command('/usr/bin/python3', '-c', script)).toEqual(FINE);
});
