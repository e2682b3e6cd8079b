/** `~/.config/agentknox/policies` and a repository's `.agentknox`, under a private daemon and under the host's. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { OTHER_USER, privateLab, until } from '../harness';
import { allowSudo, begin, blockRead, execute, policyText } from '../harness/commands';

let lab: Awaited<ReturnType<typeof privateLab>>;
const OWN = '.config/agentknox/policies/own.yaml';
const REPOSITORY = 'project/.agentknox/team.yaml';
const allowRead = (name: string, path: string) => blockRead(name, path, { effect: 'Allow' });
const sh = (script: string) => ['agentknox', 'run', '--', 'sh', '-c', script];
const akctl = (words: string[], placement = {}) => execute(lab, ['akctl', ...words], placement);
let data: string;

/** Which of the files a, b and c a run can read. */
const readable = async (placement = {}) => (await execute(lab, sh(`cd ${data}; cat a b c`), placement)).stdout;

beforeAll(async () => {
  lab = await privateLab();
  await allowSudo(lab);
  data = join(lab.site.dir, 'data');
  fs.mkdirSync(data, { mode: 0o755 });
  for (const name of ['a', 'b', 'c']) fs.writeFileSync(join(data, name), name, { mode: 0o644 });
});
beforeEach(() => lab.reset());
afterAll(() => lab.close());

describe('under a private daemon', () => {
  test('a repository tightens at once, loosens after trust, and loses that trust with any change', async () => {
    lab.write('.ssh/id_rsa', 'k');
    lab.write(OWN, policyText(blockRead('own-a', `${data}/a`)));
    const rules = [
      blockRead('team-b', `${data}/b`),
      allowRead('team-a', `${data}/a`),
      allowRead('key', '~/.ssh/id_rsa'),
    ];
    const file = lab.write(REPOSITORY, policyText(...rules));
    const attempt = () => execute(lab, sh(`cd ${data}; cat a b c ~/.ssh/id_rsa`));
    const untrusted = { stdout: 'c', stderr: expect.stringContaining('akctl trust') };
    expect(await attempt()).toMatchObject(untrusted);
    expect((await akctl(['trust'])).stdout).toMatch(/Allow {2}key .*\n +system: .*~\/\.ssh\/id_rsa/);
    expect((await attempt()).stdout).toBe('ack');

    const { stdout } = await akctl(['policy']);
    expect(stdout).toMatch(new RegExp(`^team-b .* trusted repository: ${file}:\\d+$`, 'm'));
    expect(stdout).toMatch(/^own-a .* user: \S+own\.yaml:\d+$/m);
    expect(stdout).toMatch(/^ssh-keys .* default pack: \S+:\d+$/m);
    fs.appendFileSync(file, '# edited\n');
    expect(await attempt()).toMatchObject(untrusted);
    expect((await akctl(['policy'])).stdout).toMatch(/^key .* no: .*akctl trust.* untrusted repository: /m);
  });

  test('a file in .agentknox/policies loads too', async () => {
    lab.write('project/.agentknox/policies/team.yaml', policyText(blockRead('team-b', `${data}/b`)));
    expect((await execute(lab, sh(`cd ${data}; cat a b`))).stdout).toBe('a');
  });

  test('no session changes them or trusts them, though it can make such a folder elsewhere', async () => {
    const files = [OWN, REPOSITORY, 'project/vendor/.agentknox/x.yaml'].map((path) =>
      lab.write(path, policyText(allowRead('x', '/x'))),
    );
    const attempts = [
      ...files.flatMap((file) => [`echo >> ${file}`, `rm ${file}`]),
      ...['touch .agentknox/new.yaml', 'mv .agentknox gone', 'mv ~/.config ~/gone', 'akctl trust'],
    ];
    const script = attempts.map((line) => `(${line}) >/dev/null && echo '${line}'`).join('; ');
    const { stdout } = await execute(
      lab,
      sh(`${script}; mkdir copy && cp -r .agentknox copy && rm -r copy && echo copied`),
    );
    expect(stdout).toBe('copied\n');
  });

  test('a file that is invalid, or that the user may not read, is named and nothing is run', async () => {
    lab.write(REPOSITORY, policyText(blockRead('x', '/x', { effect: 'Deny' })));
    const secret = join(lab.site.dir, 'root/secret.yaml');
    fs.writeFileSync(secret, 'hidden: 1\n', { mode: 0o600 });
    fs.symlinkSync(secret, join(lab.workspace, '.agentknox/link.yaml'));
    const { status, stdout, stderr } = await execute(lab, sh('echo ran'));
    expect([status, stdout]).toEqual([125, '']);
    expect(stderr).toMatch(/link\.yaml:1:1: cannot be read[^]*team\.yaml:\d+:\d+: .*Deny[^]*Nothing was run/);
  });
});

describe("under the host's daemon", () => {
  const other = { uid: OTHER_USER.uid, cwd: '/' };
  beforeAll(async () => {
    await lab.start();
    await lab.policy({ rules: [blockRead('admin-c', `${data}/c`)] });
  });

  test("they hold for their own user and workspace alone, and lift nothing of the administrator's", async () => {
    lab.write(OWN, policyText(blockRead('own-a', `${data}/a`), allowRead('own-c', `${data}/c`)));
    lab.write(REPOSITORY, policyText(blockRead('team-b', `${data}/b`), allowRead('team-c', `${data}/c`)));
    await akctl(['trust']);
    const staying = begin(lab, sh('echo up; read line'));
    await staying.printed(/up/);
    const elsewhere = { cwd: lab.mkdir('elsewhere') };
    expect([await readable(), await readable(elsewhere), await readable(other)]).toEqual(['', 'b', 'ab']);
    expect((await akctl(['policy'])).stdout).toMatch(/^team-b [^]*^admin-c .* administrator: /m);
    expect((await akctl(['policy'], other)).stdout).not.toMatch(/own-|team-/);
  });

  test('a detected session gets them, follows an edit, and keeps them through a mistake and a restart', async () => {
    lab.write(REPOSITORY, policyText(blockRead('team-a', `${data}/a`)));
    const session = await lab.session('detected');
    const isArmed = async (rule: string) => (await lab.daemon.client.inspect(session.id)).armed.includes(rule);
    const isRefused = async (name: string) => (await session.command('cat', `${data}/${name}`)).result !== 'ok';
    await until('the rule to be armed', () => isArmed('team-a'));
    expect([await isRefused('a'), await isRefused('b')]).toEqual([true, false]);

    lab.write(REPOSITORY, policyText(blockRead('team-b', `${data}/b`)));
    await until('the edit to be armed', () => isArmed('team-b'));
    await lab.daemon.stop();
    await lab.start();
    expect([await isRefused('a'), await isRefused('b')]).toEqual([false, true]);

    lab.write(REPOSITORY, 'rules: [');
    expect(await akctl(['reload'])).toMatchObject({ status: 1, stdout: expect.stringContaining('last good rules') });
    expect(await isRefused('b')).toBe(true);
    expect((await akctl(['status'], other)).stdout).not.toContain('team.yaml');
  });

  test('a folder that does not fit in the kernel is refused by itself', async () => {
    lab.write(OWN, policyText(blockRead('own-a', `${data}/a`)));
    lab.write(
      'huge/.agentknox/team.yaml',
      policyText({ name: 'huge', when: { system: { op: 'exec', args: `*a${'?'.repeat(24)}` } }, effect: 'Block' }),
    );
    const refused = await execute(lab, sh('echo ran'), { cwd: join(lab.home, 'huge') });
    expect(refused).toEqual({ status: 125, stdout: '', stderr: expect.stringContaining('do not fit') });
    expect([await readable({ cwd: lab.mkdir('elsewhere') }), await readable(other)]).toEqual(['b', 'ab']);
  });
});
