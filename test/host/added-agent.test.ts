/** An agent that an administrator adds with one file, beside the config. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../src/model/package-path';
import { defaultPack, privateLab } from '../harness';
import { blockRead, execute } from '../harness/commands';

const manual = readFileSync(packagePath('docs/reference/agents.md'), 'utf8');
const HOUSEBOT = /```yaml\n(kind: AgentKnoxAgent[^`]*)```/.exec(manual)![1];
const DETECT_ALL = { config: { agentSignatures: [] } };

let lab: Awaited<ReturnType<typeof privateLab>>;
beforeAll(async () => void (lab = await privateLab()));
afterAll(() => lab.close());

test('it is detected, selected and guarded, and stays so when its file is broken and another is added', async () => {
  const add = (name: string, text: string) => writeFileSync(join(lab.site.dir, `agents/${name}.yaml`), text);
  const files = ['.housebot/token.json', '.codex/auth.json', 'diary'].map((path) => lab.write(path, 'text'));
  const reads = async (session: Awaited<ReturnType<typeof lab.session>>) => {
    const results = [];
    for (const file of files) results.push((await session.self('read', file)).result);
    return [session.view.agent, ...results];
  };
  add('housebot', HOUSEBOT);
  lab.writePolicy({ selector: ['housebot'], rules: [blockRead('no-diary', '~/diary')] }, ...defaultPack());
  await lab.start(DETECT_ALL);

  const housebot = await lab.session('detected', { name: 'housebot' });
  expect(await reads(housebot)).toEqual(['housebot', 'ok', 'EPERM', 'EPERM']);
  expect(await reads(await lab.session('detected', { name: 'codex' }))).toEqual(['codex', 'EPERM', 'ok', 'ok']);

  await lab.daemon.stop();
  add('housebot', HOUSEBOT.replace('logins', 'logns'));
  add('aardvark', HOUSEBOT.replaceAll('housebot', 'aardvark'));
  await lab.start(DETECT_ALL);

  expect(await reads(housebot)).toEqual(['housebot', 'ok', 'EPERM', 'EPERM']);
  expect(await reads(await lab.session('detected', { name: 'aardvark' }))).toEqual([
    'aardvark',
    'EPERM',
    'EPERM',
    'ok',
  ]);
  const { stdout } = await execute(lab, ['akctl', 'status'], { uid: 0 });
  expect(stdout).toMatch(/housebot\.yaml:\d+:\d+: logns/);
});
