/**
 * Types the `console` blocks of the tutorial and the recipes into a shell, on the real kernel.
 * The lines that a page shows must be printed, in that order. A command that shows none must succeed.
 */
import { privateLab } from '../harness';
import { allowSudo, begin, type Running } from '../harness/commands';
import { codeBlocks, filesIn, readPage, RUNNABLE } from '../harness/markdown';

const HOME_IN_PAGES = '/home/you';
const PLACEHOLDER = /<([a-z]+)>/g;

interface Step {
  /** The block's info string. `console second` is another terminal than `console`. */
  terminal: string;
  command: string;
  shown: string[];
}

function stepsIn(page: string): Step[] {
  const blocks = codeBlocks(readPage(page)).filter(({ lang }) => lang?.startsWith('console'));
  return blocks.flatMap(({ lang: terminal, text }) =>
    text
      .split(/^\$ /m)
      .slice(1)
      .map((entry) => entry.trimEnd().split('\n'))
      .map(([command, ...shown]) => ({ terminal, command, shown })),
  );
}

/** `...` matches any text within a line, and `<name>` captures an id for later commands. */
function patternOf(shown: string[]): RegExp {
  const lines = shown
    .filter((line) => line !== '...')
    .map((line) => line.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
    .map((line) => line.replace(/ ?(\\\.){3}/g, '.*').replace(PLACEHOLDER, '(?<$1>\\S+)'));
  return new RegExp(lines.map((line) => `^${line}$`).join('[^]*?'), 'm');
}

/** Whichever shell is reading the terminal prints the marks, so a command may start or leave a guarded one. */
async function type(terminal: Running, command: string, n: number): Promise<{ output: string; status: number }> {
  terminal.child.stdin.write(`echo "@start ${n}"; (exit $status); ${command}\nstatus=$?; echo "@end ${n} $status"\n`);
  const [, output, status] = await terminal.printed(new RegExp(`@start ${n}\\n([^]*)@end ${n} (\\d+)\\n`));
  return { output, status: Number(status) };
}

let lab: Awaited<ReturnType<typeof privateLab>>;
beforeAll(async () => {
  lab = await privateLab();
  await allowSudo(lab);
});
beforeEach(() => lab.reset());
afterAll(() => lab.close());

test.each(RUNNABLE.filter((page) => stepsIn(page).length > 0))('%s does what it shows', async (page) => {
  const project = page.endsWith('tutorial.md') ? 'tour' : 'project';
  for (const { name, text } of filesIn(page)) lab.write(`${project}/${name}`, text);
  const terminals: Record<string, Running> = {};
  const ids: Record<string, string> = {};

  for (const [n, { terminal, command, shown }] of stepsIn(page).entries()) {
    terminals[terminal] ??= begin(lab, ['sh', '-c', 'exec bash 2>&1']);
    const typed = command.replace(PLACEHOLDER, (_, name: string) => ids[name]);
    const result = await type(terminals[terminal], typed, n);
    const output = result.output.replaceAll(lab.home, HOME_IN_PAGES);
    const expected = shown.length > 0 ? { output: expect.stringMatching(patternOf(shown)) } : { status: 0 };
    expect({ command, output, status: result.status }).toMatchObject({ command, ...expected });
    Object.assign(ids, patternOf(shown).exec(output)?.groups);
  }
});
