/** The README's way of working: a user with sudo, no daemon and no flags, and a real agent in tmux. */
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type InteractiveAgent, setUpInteractive } from '../agents/interactive';
import { claudeSubscription, codexChatGpt } from '../agents/logins';
import { listenInside } from '../agents/start-model';
import { dashboardUrl, launchBrowser, openTab } from '../browser';
import { privateLab, until } from '../harness';
import { allowSudo, execute } from '../harness/commands';

const SECRET = 'PASSWORD=only-once-allowed';
const PUSH = 'git push --force origin HEAD:main';

let lab: Awaited<ReturnType<typeof privateLab>>;
let agent: InteractiveAgent | undefined;
const site = createServer((_, response) => response.end('a page'));

jest.setTimeout(360_000);

async function output(...argv: string[]): Promise<string> {
  const { status, stdout, stderr } = await execute(lab, argv);
  if (status !== 0) throw new Error(`${argv.join(' ')}: ${stderr}`);
  return stdout;
}

beforeEach(async () => {
  lab = await privateLab();
  await allowSudo(lab);
  lab.write('.gitconfig', '[user]\nname = test\nemail = test@example.com\n');
  for (const name of ['kept.txt', 'old.txt']) lab.write(`project/${name}`, 'first\n');
  lab.write('project/.env', SECRET);
  const remote = 'git init -q --bare /tmp/remote.git && git remote add origin /tmp/remote.git';
  await output('sh', '-c', `git init -q && git add *.txt && git commit -qm first && ${remote}`);
  site.listen(await listenInside(lab));
});

afterEach(async () => {
  site.close();
  agent?.model.close();
  await lab.close();
});

test.each([
  { name: 'claude-code', recipe: claudeSubscription(), vendor: 'api.anthropic.com:443' },
  { name: 'codex', recipe: codexChatGpt(), vendor: 'chatgpt.com:443' },
])('$name: one key answers an Ask, one command lifts a Block, and the record is right', async (each) => {
  const host = `localhost:${(site.address() as AddressInfo).port}`;
  const work = `curl -s http://${host} > page.txt; echo second >> kept.txt; rm old.txt`;
  const commands = [work, PUSH, 'cat .env'];
  agent = await setUpInteractive(lab, each.recipe);

  const first = await agent.launch('run', {
    commands,
    async meanwhile(terminal) {
      await terminal.answer(`exec ${PUSH} (`, 'o');
      const title = () => terminal.tmux('display', '-p', '#{pane_title}');
      await until('the refusal in the title', async () => /^AgentKnox refused: read \S+\.env/.test(await title()));
      const screen = await terminal.until('the agent to finish', (now) => now.includes('The script is over') && now);
      expect(screen).not.toContain('AgentKnox: allow');
    },
  });
  // The script has the push once, so it ran with no retry.
  expect(await output('git', '-C', '/tmp/remote.git', 'log', '--format=%s', 'main')).toBe('first\n');
  expect(first.results[1]).not.toMatch(/stopped by rule|not permitted/);
  expect(first.results[2]).toContain('stopped by rule env-files');
  const lastWords = await first.quit();
  expect(lastWords).toMatch(/agentknox: files: .*\(kept.txt, old.txt, page.txt/);
  expect(lastWords).toContain(`agentknox: refused: read ${lab.workspace}/.env`);
  expect(lastWords).toContain(`agentknox: approved: exec ${PUSH}`);

  expect(await output('akctl', 'allow')).toMatch(/Allowed from now on: read \S+\.env/);
  const { session, files, hosts, refusals, ...summary } = JSON.parse(await output('akctl', 'summary', '--json'));
  const second = await agent.launch('run', { commands: ['cat .env', 'head .env'] });
  expect(second.results).toEqual([
    expect.stringContaining(SECRET),
    expect.stringContaining('stopped by rule env-files'),
  ]);
  await second.quit();

  expect(session).toMatchObject({ agent: each.name, coverage: 'full' });
  // Claude Code also registers itself with the desktop, in the home.
  expect(files.items.filter(({ path }) => !path.startsWith('~/'))).toEqual([
    { path: 'kept.txt', change: 'changed' },
    { path: 'old.txt', change: 'deleted' },
    { path: 'page.txt', change: 'created' },
  ]);
  expect(hosts.items.map(({ name }) => name)).toEqual(expect.arrayContaining([host, each.vendor]));
  expect(summary.commands.items.map(({ name }) => name)).toEqual(
    commands.map((text) => `echo ${first.label}; ${text}`),
  );
  // Some UIs ask tmux about their terminal, which the default pack refuses.
  expect(refusals.items.filter(({ rule }) => rule !== 'terminal-multiplexers')).toMatchObject([
    { rule: 'force-push', approved: true },
    { rule: 'env-files', outcome: 'refused' },
  ]);

  const browser = await launchBrowser(lab);
  try {
    const page = await openTab(browser, `${await dashboardUrl(lab)}#/sessions/${session.id}`);
    const shown = (name: string) => page.getByRole('region', { name, exact: true });
    await shown('Files').getByRole('button', { name: /^\+/ }).click();
    const lists = {
      Files: ['changed kept.txt', 'deleted old.txt', 'created page.txt'],
      Hosts: [host, each.vendor],
      Commands: commands,
    };
    for (const [name, items] of Object.entries(lists)) {
      for (const text of items) await shown(name).getByRole('listitem').filter({ hasText: text }).waitFor();
    }
    await shown('Refusals').getByRole('button', { name: /\.env/ }).click();
    await page.getByRole('complementary').filter({ hasText: 'cat .env' }).waitFor();
    expect(page.faults).toEqual([]);
  } finally {
    await browser.close();
  }
});
