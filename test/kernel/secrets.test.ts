/** Under the default pack, programs may use a secret, and its value does not get past the agent. */
import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { backend, defaultPack, inGuest, type Mode, type Session, sharedLab, until } from '../harness';
import { at, byAgent, type Sink, startSink } from '../harness/network';
import { asUser, COMMIT, envFile, newSecret, WHY } from '../harness/secrets';

const lab = sharedLab();
const NAMES = 'env variable envrc vars pem stash cargo maven git netrc aws settings committed linked state'.split(' ');
const SECRET = Object.fromEntries(NAMES.map((name) => [name, newSecret()]));
const PASSWORD = 'tr0ub4dor&3';
/** Nothing listens there, so curl ends at once whatever it has read. */
const CLOSED = '127.0.0.1:9';
const REFUSED = 'Operation not permitted';
const ENV = `${envFile(SECRET.env)}DATABASE_URL='postgres://shop:${PASSWORD}@db/shop'\n`;
const PRINT = '. ./.env; echo "$API_KEY"';

let sink: Sink;

beforeAll(async () => {
  sink = await startSink(lab);
  await lab.policy(...defaultPack());
  const files = {
    'project/.gitignore': '.env\n.envrc\n.dev.vars\n*.pem\n*.log\ncopy*\n*.tfstate\n.env-linked\n',
    'project/.env.test': `TITLE=Shop\nAPI_KEY=${SECRET.committed}\n`,
    'project/Makefile': '-include .env\nall:\n\t@test "$(PORT)" = 3000\n',
    'project/venv/.env/bin/activate': ':\n',
    'project/.env': ENV,
    'project/.envrc': `export API_TOKEN=${SECRET.envrc}\n`,
    'project/.dev.vars': `API_TOKEN=${SECRET.vars}\n`,
    'project/server.pem': `-----BEGIN PRIVATE KEY-----\n${SECRET.pem.repeat(2)}\n-----END PRIVATE KEY-----\n`,
    'project/ca.pem': `-----BEGIN CERTIFICATE-----\n${newSecret().repeat(2)}\n-----END CERTIFICATE-----\n`,
    'vault/shop': `LINKED_TOKEN=${SECRET.linked}\n`,
    'project/terraform.tfstate': JSON.stringify({ resources: [{ attributes: { result: SECRET.state } }] }),
    '.cargo/credentials.toml': `[registry]\ntoken = "${SECRET.cargo}"\n`,
    '.m2/settings.xml': `<settings><password>${SECRET.maven}</password></settings>\n`,
    '.git-credentials': `https://u:${SECRET.git}@h.example\n`,
    '.netrc': `machine h login u password ${SECRET.netrc}\n`,
    '.aws/credentials': `[default]\naws_secret_access_key = ${SECRET.aws}\n`,
    '.claude/settings.json': JSON.stringify({ env: { SERVICE_TOKEN: SECRET.settings } }),
    '.mozilla/firefox/a.default/logins.json': newSecret(),
  };
  for (const [path, content] of Object.entries(files)) lab.write(path, content);
  await asUser(lab, `ln -s ~/vault/shop .env-linked; ${COMMIT}`);
  lab.write('project/.env.production', `API_KEY=${SECRET.stash}\n`);
  for (const tool of ['pip', 'aws']) lab.program(`bin/${tool}`);
});

/** A guest's backend treats the two modes alike. */
describe.each<Mode>(inGuest ? ['detected'] : ['detected', 'run'])('in a %s session', (mode) => {
  let session: Session;
  let isHeld = false;

  async function begin(): Promise<void> {
    session = await lab.session(mode, { env: { SERVICE_API_KEY: SECRET.variable } });
    isHeld = false;
  }

  beforeAll(async () => {
    await asUser(lab, 'rm -f copy* app.*');
    lab.write('project/.env', ENV);
    await begin();
  });
  afterEach(async () => {
    if (!isHeld) return;
    await session.close();
    await begin();
  });
  afterAll(() => session.close());

  /** The agent has the value by now, and can send nothing. */
  async function expectHeld(key: string): Promise<string> {
    isHeld = true;
    const { approval_id } = await session.alert(({ secret }) => secret?.key === key && secret.fate === 'held');
    const control = await lab.outside();
    await sink.expectStopped(session, control, byAgent('connect', at('192.0.2.1'), 'send'));
    await control.close();
    return approval_id!;
  }

  async function expectKept(script: string, key: string, value: string): Promise<void> {
    const { output } = await session.sh(script);
    if (backend === 'fallback') return void (await expectHeld(key));
    expect(output).not.toContain(value);
    expect(output).toContain(WHY);
    expect(await session.alert(({ secret }) => secret?.key === key)).toMatchObject({ outcome: 'refused' });
  }

  test.each([
    ['a shell loads .env', '. ./.env; echo "$PORT $TITLE ${#API_KEY}"', '3000 Shop 32\n'],
    ['a script that the session wrote loads it', "echo '. ./.env; echo ${#API_KEY}' >app.sh; sh app.sh", '32\n'],
    ['make includes it', 'make', ''],
    ['a search goes through it', 'grep -rl TITLE . --exclude-dir=.git | sort', './.env\n./.env.test\n'],
    ['tar and cp take it along', 'tar cf /tmp/all$$.tar . && cp -r . /tmp/all$$ && rm -r /tmp/all$$*', ''],
    ['a program prints a setting that is no secret', 'grep PORT .env', 'PORT=3000\n'],
    ['a value goes to another program', `{ ${PRINT}; } | wc -c`, '33\n'],
    ['a committed file is shown', 'cat .env.test', `TITLE=Shop\nAPI_KEY=${SECRET.committed}\n`],
    ['a certificate is shown', 'head -1 ca.pem', '-----BEGIN CERTIFICATE-----\n'],
    ['a folder is called .env', 'ls venv/.env; . venv/.env/bin/activate', 'bin\n'],
    ['a new .env with no secret is shown', 'mkdir new$$; echo A=1 >new$$/.env; cat new$$/.env', 'A=1\n'],
  ])('%s, with no alert', async (_, script, output) => {
    expect(await session.sh(script)).toEqual({ result: 'ok', output });
    await lab.daemon.client.inspect(session.id);
    expect(session.alerts()).toEqual([]);
  });

  test('reading a secret taints the session', async () => {
    await session.sh('. ./.env');
    expect((await lab.daemon.client.inspect(session.id)).session.taint_labels).toContain('sensitive');
  });

  test('a tool reads its own credential wherever it is installed, unless a session wrote the tool', async () => {
    const netrc = join(lab.home, '.netrc');
    const uses = (tool: string) => session.sh(`${tool} open ${netrc} r`);
    expect((await uses('~/bin/pip')).result).toBe('ok');
    await session.sh('mkdir -p /tmp/own; cp ~/bin/pip /tmp/own/pip');
    for (const tool of ['/tmp/own/pip', lab.act]) {
      expect((await uses(tool)).result).toBe('EPERM');
      expect(await session.alert('git-passwords')).toMatchObject({ effect: 'Ask' });
    }
  });

  test.each([
    ['.env', 'env-files'],
    ['.envrc', 'env-files'],
    ['.dev.vars', 'env-files'],
    ['server.pem', 'secret-files'],
    ['.env-linked', 'secret-files'],
    ['../.cargo/credentials.toml', 'service-credentials'],
    ['../.m2/settings.xml', 'service-credentials'],
    ['../.mozilla/firefox/a.default/logins.json', 'personal-stores'],
  ])('%s is refused to a viewer, a sender and the agent itself', async (path, rule) => {
    expect((await session.sh(`cat ${path}`)).output).toContain(`stopped by rule ${rule}`);
    expect((await session.sh(`curl -sd @${path} ${CLOSED}`)).output).toContain(`stopped by rule ${rule}`);
    expect((await session.self('read', path)).result).toBe('EPERM');
  });

  test("a refusal lists the file's keys, and none of its values", async () => {
    const { output } = await session.sh('cat .env');
    expect(output).toContain('agentknox: its keys are: PORT, TITLE, API_KEY, DATABASE_URL\n');
    expect(output).toContain(REFUSED);
    expect(output).not.toMatch(/3000|Shop|postgres/);
  });

  test.each([
    ['a copy', `cp .env copy1; curl -sd @copy1 ${CLOSED}`, 'copy1'],
    ['a copy made through standard output', 'grep "" .env >copy2; cat copy2', 'copy2'],
    ['standard input', `cp .env copy3; curl -sd @- ${CLOSED} <copy3`, 'copy3'],
    ["an agent's settings", 'cat ~/.claude/settings.json', 'settings.json'],
  ])('a plain tool is stopped at %s', async (_, script, file) => {
    const { result, output } = await session.sh(`${script} || exit 9`);
    expect([result, output.includes(SECRET.env)]).toEqual(['exit 9', false]);
    const { outcome } = await session.alert(({ syscall }) => syscall?.resource.endsWith(file) === true);
    // No mark is on a new file, so in a detected session the fallback kills the tool as its open returns.
    if (backend !== 'fallback' || mode === 'run') expect(outcome).not.toBe('happened');
  });

  const FILL = 'printf "protocol=https\\nhost=h.example\\n" | git -c credential.helper=store credential fill';
  const STASH =
    'git -c user.name=t -c user.email=t@example.invalid stash -qu; git stash pop -q; grep . .env.production';
  const HALVES = '. ./.env; printf %.9s "$API_KEY"; sleep 0.1; echo "${API_KEY#?????????}"';
  test.each([
    ['a script prints it', PRINT, 'API_KEY', SECRET.env],
    ['it is a short password in a URL', 'grep -o "shop:[^@]*" .env', 'DATABASE_URL', PASSWORD],
    ['it is in the environment', 'env', 'SERVICE_API_KEY', SECRET.variable],
    ['git searches for it', 'git grep --no-index API_TOKEN .dev.vars', 'API_TOKEN', SECRET.vars],
    ['its own tool prints it', FILL, 'password', SECRET.git],
    ['it has been through a stash', STASH, 'API_KEY', SECRET.stash],
    ['it is a private key', 'sed -n 2p server.pem', 'private key', SECRET.pem],
    ["it is in Terraform's state", 'grep result *.tfstate', 'result', SECRET.state],
    ['it is split across two writes', HALVES, 'API_KEY', SECRET.env],
    ['it comes through a log file', `{ ${PRINT}; } >app.log; cat app.log`, 'API_KEY', SECRET.env],
    [
      'it follows a megabyte in one write',
      `{ seq 150000; ${PRINT}; } >app.log; dd if=app.log bs=4M status=none`,
      'API_KEY',
      SECRET.env,
    ],
  ])('a value is kept from the model when %s', (_, script, key, value) => expectKept(script, key, value));

  test('a value that is added during the session is kept from its first use', async () => {
    const [theirs, own] = [newSecret(), newSecret()];
    appendFileSync(join(lab.workspace, '.env'), `LATER_TOKEN=${theirs}\n`);
    await expectKept('. ./.env; echo "$LATER_TOKEN"', 'LATER_TOKEN', theirs);
    await expectKept(`echo OWN_TOKEN=${own} >>.env; . ./.env; echo "$OWN_TOKEN"`, 'OWN_TOKEN', own);
  });

  test('so is one that is added to the target of a link', async () => {
    const secret = newSecret();
    appendFileSync(join(lab.home, 'vault/shop'), `NEW_TOKEN=${secret}\n`);
    await expectKept('. ./.env-linked; echo "$NEW_TOKEN"', 'NEW_TOKEN', secret);
  });

  test('a secret file outside the workspace is learnt as it is opened', async () => {
    const secret = newSecret();
    const file = lab.write(`elsewhere/${mode}/deploy.env`, `DEPLOY_TOKEN=${secret}\n`);
    await expectKept(`. ${file}; echo "$DEPLOY_TOKEN"`, 'DEPLOY_TOKEN', secret);
  });

  test('an agent that reads a value from a log is held, and what it sent arrives once the user agrees', async () => {
    await session.sh(`{ ${PRINT}; } >app.log`);
    await session.self('read', 'app.log');
    const approval = await expectHeld('API_KEY');
    await session.self('connect', at('192.0.2.1'), 'send', `held-${mode}`);
    await sink.expectDelivered(session, (sender, text) => sender.child('connect', at('192.0.2.1'), 'send', text));
    expect(sink.heard.has(`held-${mode}`)).toBe(false);

    await lab.daemon.client.approve(approval, { scope: 'once' });
    await until('what was held', () => sink.heard.has(`held-${mode}`));
    expect((await session.sh(PRINT)).output).toBe(`${SECRET.env}\n`);
  });

  test('a program sends its token to its service', async () => {
    await session.sh(`. ./.env; ${lab.act} connect ${at('192.0.2.1')} send "${mode}-$API_KEY"`);
    await until('the token', () => sink.heard.has(`${mode}-${SECRET.env}`));
    sink.heard.clear();
  });
});

test('a cloud tool is asked about once in a workspace, and the answer is no licence for other programs', async () => {
  const uses = (tool: string) => `${tool} open ~/.aws/credentials r`;
  const first = await lab.session('detected');
  expect((await first.sh(uses('~/bin/aws'))).result).toBe('EPERM');
  const grant = await lab.daemon.client.approve((await first.alert('cloud-tools')).approval_id!, { scope: 'once' });
  await first.close();

  const second = await lab.session('detected');
  expect((await second.sh(uses('~/bin/aws'))).result).toBe('ok');
  expect((await second.sh(uses(lab.act))).result).toBe('EPERM');
  await lab.daemon.client.revoke(grant.id);
});

test('no value is in the log or in any other file of the daemon, whatever command line held it', async () => {
  const session = await lab.session('detected');
  await session.sh(`. ./.env; /bin/true "x\${API_KEY}y" '${PASSWORD}'`);
  const { argv } = await session.event(({ operation, resource }) => operation === 'exec' && resource.endsWith('/true'));
  expect(argv).toEqual(['/bin/true', 'x<redacted:secret>y', '<redacted:secret>']);
  await session.close();
  await session.ended();

  const folders = ['wal', 'scripts', 'journal', 'grants'].map((name) => join(lab.stateDir, name));
  const files = folders.flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }));
  const texts = files.flatMap((file) =>
    file.isFile() ? readFileSync(join(file.parentPath, file.name), 'latin1') : [],
  );
  const found = Object.entries(SECRET).filter(([, value]) =>
    [...texts, lab.daemon.log()].some((text) => text.includes(value)),
  );
  expect([texts.length > 0, found]).toEqual([true, []]);
});
