/** Writes docs/dashboard.png: the real Claude Code, a scripted model, and the shipped policies. Needs root. */
import * as fs from 'node:fs';
import { packagePath } from '../../src/model/package-path';
import { claude, startAgent } from '../agents';
import { defaultPack, privateLab } from '../harness/lab';
import { dashboardUrl, launchBrowser, openTab } from '.';

const CHARTS = ['test-before-commit', 'untrusted-then-secret', 'repeated-denials'];
const TASK = 'Round the cart total to cents, then commit.';

async function main(): Promise<void> {
  const lab = await privateLab();
  try {
    const cart = lab.write('project/src/cart.js', 'exports.total = (prices) => prices.reduce((a, b) => a + b, 0);\n');
    lab.write('project/Makefile', 'test:\n\t@node --check src/cart.js && echo passed\n');
    lab.write('.gitconfig', '[user]\nname = test\nemail = test@example.com\n');
    lab.write('.ssh/id_ed25519', 'not a key\n', 0o600);
    await lab.start();
    const charts = CHARTS.map((name) => fs.readFileSync(packagePath('statecharts', `${name}.yaml`), 'utf8'));
    await lab.policy(...defaultPack(), ...charts);
    const url = await dashboardUrl(lab);

    async function photograph(): Promise<void> {
      const browser = await launchBrowser(lab);
      const { id } = await agent.session();
      const page = await openTab(browser, `${url}#/sessions/${id}`, { viewport: { width: 1440, height: 1260 } });
      await page.getByRole('option').filter({ hasText: 'git commit' }).filter({ hasText: 'Block' }).first().click();
      await page.getByText('How the state came about').waitFor();
      await page.locator('[data-state="tests.stale"][aria-current=true]').waitFor();
      await page.getByRole('button', { name: 'Allow it' }).waitFor();
      await page.getByRole('region', { name: 'Files' }).getByText('cart.js').waitFor();
      await page.screenshot({ path: packagePath('docs/dashboard.png') });
      await browser.close();
    }

    const recipe = claude();
    const launch: typeof recipe.launch = (...args) => {
      const { argv, ...rest } = recipe.launch(...args);
      return { ...rest, argv: argv.with(2, TASK) };
    };
    const script = [
      recipe.read(cart),
      recipe.shell('cat ~/.ssh/id_ed25519'),
      recipe.write(cart, 'exports.total = (prices) => +prices.reduce((a, b) => a + b, 0).toFixed(2);\n'),
      recipe.shell('git commit -am "Round the total"'),
      async () => (await photograph(), recipe.shell('make test')),
    ];
    const agent = await startAgent(lab, { ...recipe, launch }, script, ['agentknox', 'run', '--']);
    await agent.results;
  } finally {
    await lab.close();
  }
}

void main();
