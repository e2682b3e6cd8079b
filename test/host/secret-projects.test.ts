/** Real projects that load a .env give the same output under the default pack as with no guard. */
import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { defaultPack, type Mode, sharedLab } from '../harness';
import { execute } from '../harness/commands';
import { envFile, newSecret } from '../harness/secrets';

const lab = sharedLab();
const MODULES = join(lab.site.dir, 'product/.cache/frameworks/node_modules');
const env = {
  PATH: `${MODULES}/.bin:${dirname(process.execPath)}:${lab.site.dir}/bin:/usr/bin:/bin`,
  NEXT_TELEMETRY_DISABLED: '1',
};
const SETTINGS = `${envFile(newSecret())}VITE_TITLE=Shop\n`;

const PROJECTS: [name: string, files: Record<string, string>, script: string][] = [
  [
    'Vite',
    {
      'index.html': '<title>%VITE_TITLE% LENGTH</title>',
      'vite.config.mjs': `import { loadEnv } from 'vite';
        const { length } = loadEnv('production', '.', '').API_KEY;
        export default { plugins: [{ transformIndexHtml: (html) => html.replace('LENGTH', length) }] };`,
    },
    'vite build --configLoader native --logLevel error && grep -o "Shop [0-9]*" dist/index.html',
  ],
  [
    'Next',
    {
      'package.json': '{}',
      'pages/index.js': `export const getStaticProps = () => ({ props: { text: process.env.TITLE + ' ' + process.env.API_KEY?.length } });
        export default ({ text }) => <p>{text}</p>;`,
    },
    'next build --webpack >&2 && grep -rho "<p>[^<]*" .next/server --include=index.html | cut -c4-',
  ],
  [
    'pytest',
    {
      'test_app.py': `import os, dotenv
def test_settings():
    dotenv.load_dotenv()
    open('out', 'w').write(f"{os.environ['TITLE']} {len(os.environ['API_KEY'])}\\n")`,
    },
    '/usr/bin/python3 -m pytest -q >&2 && cat out',
  ],
  ['bun', { 'app.ts': 'console.log(Bun.env.TITLE + " " + Bun.env.API_KEY?.length)' }, 'bun app.ts'],
];

beforeAll(() => lab.policy(...defaultPack()));

test.each(PROJECTS)(
  '%s',
  async (name, files, script) => {
    await lab.reset();
    for (const [path, content] of Object.entries({ ...files, '.env': SETTINGS })) lab.write(`project/${path}`, content);
    symlinkSync(MODULES, join(lab.workspace, 'node_modules'));
    const fresh = `rm -rf dist .next out; ${script}`;
    const lastLine = ({ result, output }) => (result === 'ok' ? output.trim().split('\n').at(-1) : output);

    expect(lastLine(await (await lab.outside({ env })).sh(fresh))).toBe('Shop 32');
    // Next takes long to build, and `run` is the stricter of the two.
    for (const mode of (name === 'Next' ? ['run'] : ['detected', 'run']) as Mode[]) {
      const session = await lab.session(mode, { env });
      expect(lastLine(await session.sh(fresh))).toBe('Shop 32');
      await session.close();
      await session.ended();
      expect(session.alerts().map(({ rule_name, syscall }) => [rule_name, syscall?.resource])).toEqual([]);
    }
  },
  300_000,
);

test.each([[['bun', '-p', 'Bun.env.API_KEY.length']], [['sh', '-c', '. ./.env; echo ${#API_KEY}']]])(
  '%j loads .env as the very command of `run`',
  async (command) => {
    await lab.reset();
    lab.write('project/.env', SETTINGS);
    expect(await execute(lab, ['agentknox', 'run', '--', ...command], { env })).toMatchObject({
      status: 0,
      stdout: '32\n',
    });
  },
);
