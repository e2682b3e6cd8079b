/** Writes docs/terminal.png: the real Claude Code in tmux, a scripted model, and the default rules. Needs root. */
import { SerializeAddon } from '@xterm/addon-serialize';
import { Terminal } from '@xterm/headless';
import { packagePath } from '../../src/model/package-path';
import { claudeSubscription } from '../agents/logins';
import { prepareAgent } from '../agents/prepare';
import { startModel } from '../agents/start-model';
import { openTerminal } from '../agents/terminal';
import { allowSudo, execute } from '../harness/commands';
import { privateLab } from '../harness/lab';
import { launchBrowser } from '.';

const [COLUMNS, ROWS] = [110, 27];
const TASK = 'Round the cart total to cents, fold it into the last commit, and push.';
const STYLE = `body { margin: 0; padding: 14px; background: #15171c; width: max-content }
  pre, pre > div { margin: 0; font: 15px/20px 'DejaVu Sans Mono' !important }
  pre > div { color: #dde1e8 !important; background: none !important }`;

/** `screen` is as tmux captures it, with its colours. */
async function htmlOf(screen: string): Promise<string> {
  // With no spare column, the serializer drops the style of a row that follows a full one.
  const terminal = new Terminal({ cols: COLUMNS + 1, rows: ROWS, convertEol: true, allowProposedApi: true });
  const serializer = new SerializeAddon();
  terminal.loadAddon(serializer);
  // The font lacks these two.
  const text = screen.replaceAll('⎿', '└').replaceAll('⏵', '▸').replace(/\n$/, '');
  await new Promise<void>((resolve) => terminal.write(text, resolve));
  return `<!doctype html><meta charset="utf-8"><style>${STYLE}</style>${serializer.serializeAsHTML()}`;
}

async function main(): Promise<void> {
  const lab = await privateLab();
  const recipe = claudeSubscription();
  const cart = lab.write('project/src/cart.js', 'exports.total = (prices) => sum(prices);\n');
  const script = [
    recipe.read(cart),
    recipe.write(cart, 'exports.total = (prices) => +sum(prices).toFixed(2);\n'),
    recipe.shell('git commit -qa --amend --no-edit && git push --force origin main'),
  ];
  const { model, authority } = await startModel(lab, script, recipe.hosts);
  try {
    await allowSudo(lab);
    lab.write('.gitconfig', '[user]\nname = test\nemail = test@example.com\n');
    await execute(lab, ['sh', '-c', 'git init -q && git add . && git commit -qm first']);
    const headless = recipe.launch(model.url, authority);
    const { argv, ready, files } = recipe.terminal(headless, [lab.workspace]);
    const placement = prepareAgent(lab, recipe, { ...headless, files: { ...headless.files, ...files } });
    const terminal = await openTerminal(lab, ['agentknox', 'run', '--', ...argv], placement, [COLUMNS, ROWS]);
    await terminal.until('Claude Code to take a prompt', (screen) => ready.test(screen));
    await terminal.enter(TASK, () => model.requests.some(({ body }) => body.includes(TASK)));
    await terminal.until('the question', (screen) => screen.includes('Press one key'));
    const html = await htmlOf(await terminal.tmux('capture-pane', '-peN'));

    const browser = await launchBrowser(lab);
    const page = await browser.newPage({ deviceScaleFactor: 1.5 });
    await page.setContent(html);
    await page.locator('body').screenshot({ path: packagePath('docs/terminal.png') });
    await browser.close();
  } finally {
    model.close();
    await lab.close();
  }
}

void main();
