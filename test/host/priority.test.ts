/** The daemon parses an agent's bytes as root, so none of its threads may run ahead of other programs. */
import { readdirSync, readFileSync } from 'node:fs';
import { getPriority } from 'node:os';
import { privateLab } from '../harness';

let lab: Awaited<ReturnType<typeof privateLab>>;
beforeEach(async () => void (lab = await privateLab()));
afterEach(() => lab.close());

/** Fields 19 and 41 of each thread's stat, whose second may hold spaces. */
function scheduling() {
  const tasks = `/proc/${lab.daemon.pid}/task`;
  return readdirSync(tasks).map((tid) => {
    const fields = readFileSync(`${tasks}/${tid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
    return { niceness: Number(fields[19 - 3]), policy: Number(fields[41 - 3]) };
  });
}

test('every thread keeps the priority that the daemon was started with, even under a rule on a tool call', async () => {
  await lab.start();
  await lab.policy({ rules: [{ name: 'no-shell', effect: 'Block', when: { semantic: { tool: 'Bash' } } }] });
  await lab.session('detected');
  for (const thread of scheduling()) expect(thread).toEqual({ niceness: getPriority(), policy: 0 });
});
