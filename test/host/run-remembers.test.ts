/** What plain `run` keeps for its user, and how `akctl` finds it with no daemon, flag or sudo. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { OTHER_USER, privateLab, until, USER } from '../harness';
import { allowSudo, begin, blockRead, execute, policyText } from '../harness/commands';

let lab: Awaited<ReturnType<typeof privateLab>>;
const STORE = `/var/lib/agentknox-users/${USER.uid}`;
const sh = (script: string, ...flags: string[]) => ['agentknox', 'run', ...flags, '--', 'sh', '-c', script];
const akctl = (words: string[], placement = {}) => execute(lab, ['akctl', ...words], placement);

async function answer(words: string[], placement = {}) {
  const { status, stdout, stderr } = await akctl([...words, '--json'], placement);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return JSON.parse(stdout);
}

/** A run that obeys one line of shell at a time. */
async function liveRun(placement = {}, ...flags: string[]) {
  const loop = 'echo "up $AGENTKNOX_SESSION_ID"; while read -r line; do eval "$line"; done';
  const running = begin(lab, sh(loop, ...flags), placement);
  const [, id] = await running.printed(/up (\S+)\n/);
  let count = 0;
  return {
    id,
    finished: running.finished,
    /** Resolves to the line's exit status. */
    async does(line: string): Promise<number> {
      running.child.stdin.write(`${line}; echo "done ${++count} $?"\n`);
      return Number((await running.printed(new RegExp(`done ${count} (\\d+)\\n`)))[1]);
    },
    end: () => (running.child.stdin.end(), running.finished),
  };
}

beforeAll(async () => {
  lab = await privateLab();
  await allowSudo(lab);
  lab.write('.ssh/id_ed25519', 'secret\n');
  lab.mkdir('project/src');
  lab.mkdir('elsewhere');
});
afterAll(() => lab.close());

test('live and past runs are found together, and a left-out id is the latest in this workspace', async () => {
  const { stdout, stderr } = await execute(lab, sh('echo $AGENTKNOX_SESSION_ID; cat ~/.ssh/id_ed25519'));
  const past = stdout.trim();
  expect(stderr).toContain(`akctl inspect ${past}\n`);
  const elsewhere = { cwd: join(lab.home, 'elsewhere') };
  const live = await liveRun(elsewhere);

  expect(await answer(['sessions'])).toMatchObject([
    { id: past, state: 'ended', workspace: lab.workspace },
    { id: live.id, state: 'active' },
  ]);
  expect(await answer(['inspect'], { cwd: join(lab.workspace, 'src') })).toMatchObject({
    session: { id: past },
    alerts: [{ outcome: 'refused' }],
  });
  expect((await answer(['inspect'], elsewhere)).session.id).toBe(live.id);
  expect((await answer(['inspect', past], elsewhere)).session.id).toBe(past);
  expect((await akctl(['summary'])).stdout).toContain('id_ed25519');
  expect(await answer(['status'])).toMatchObject({ backend: 'fallback', private: true });
  expect((await akctl(['inspect'], { cwd: lab.mkdir('unused') })).stderr).toContain('no session in this workspace');
  await live.end();
  expect((await answer(['inspect'], elsewhere)).session).toMatchObject({ id: live.id, state: 'ended' });
});

test('another user sees none of it, and root sees all', async () => {
  const other = { uid: OTHER_USER.uid, cwd: '/' };
  expect((await akctl(['sessions'], other)).stdout).toBe('');
  const peek = await execute(lab, ['sh', '-c', `cat ${STORE}/runs/*/wal/* ${STORE}/runs/*/contents.json`], other);
  expect(peek.stdout).toBe('');
  expect(await answer(['sessions'], { uid: 0 })).toHaveLength(2);
});

test('no session can read or change the store', async () => {
  const [run] = fs.readdirSync(lab.inside(`${STORE}/runs`));
  const attempts = [`cat ${STORE}/runs/${run}/log.head`, `touch ${STORE}/exceptions/x`, `touch ${STORE}/grants/x`];
  const live = await liveRun();
  for (const attempt of attempts) expect(await live.does(attempt)).toBe(1);
  await live.end();
  for (const attempt of attempts) expect((await execute(lab, ['sh', '-c', attempt])).status).toBe(0);
  await execute(lab, ['rm', `${STORE}/exceptions/x`, `${STORE}/grants/x`]);
});

test('the log of a daemon that was killed can be read, and is marked as partial', async () => {
  const live = await liveRun();
  await live.does('cat ~/.ssh/id_ed25519');
  expect((await answer(['inspect'])).alerts).toHaveLength(1);
  process.kill((await answer(['status'])).pid, 'SIGKILL');
  await live.finished;
  const session = await until('the run to be listed', async () =>
    JSON.parse((await akctl(['sessions', '--json'])).stdout).find(({ id }) => id === live.id),
  );
  expect(session).toMatchObject({ state: 'ended', partial: true, alerts: 1 });
});

test('a user with no group of their own reads the log of `run --user`', async () => {
  const nobody = { uid: 65534, cwd: '/tmp' };
  await execute(lab, sh('true', '--user', 'nobody'), { uid: 0, cwd: '/tmp' });
  expect((await answer(['inspect'], nobody)).session).toMatchObject({ user: 'nobody', state: 'ended' });
});

test('allow with no id lifts the last refusal in live runs and later ones, until its file is deleted', async () => {
  const key = lab.write('.ssh/id_rsa', 'other\n');
  const [first, second] = [await liveRun(), await liveRun()];
  expect([await second.does('cat ~/.ssh/id_ed25519'), await first.does(`cat ${key}`)]).toEqual([1, 1]);
  const { file } = await answer(['allow']);
  expect([await first.does(`cat ${key}`), await second.does(`cat ${key}`)]).toEqual([0, 0]);
  await first.end();

  // The last refusal is now one of an ended run, so no daemon is asked for the exception.
  await execute(lab, sh(`cat ${key} && head ${key}`));
  expect((await answer(['explain'])).event.resource).toBe(key);
  await answer(['allow']);
  const attempts = [`head ${key}`, `tail ${key}`, 'cat ~/.ssh/id_ed25519'];
  for (const [at, attempt] of attempts.entries()) expect(await second.does(attempt)).toBe(at === 0 ? 0 : 1);

  expect((await akctl(['kill'])).stdout).toBe(`killed ${second.id}\n`);
  await second.finished;
  await execute(lab, ['rm', file]);
  expect((await execute(lab, sh(`cat ${key}; head ${key}`))).stdout).toBe('other\n');
});

test('a workspace grant holds in the other live runs and the next, and is revoked with or without a daemon', async () => {
  const flags = ['--policy', lab.write('ask.yaml', policyText(blockRead('ask', '~/asked/*', { effect: 'Ask' })))];
  const [a, b] = ['a', 'b'].map((name) => `cat ${lab.write(`asked/${name}`, `${name}\n`)}`);
  const [first, second] = [await liveRun({}, ...flags), await liveRun({}, ...flags)];
  const grants = [];
  for (const line of [a, b]) {
    expect(await first.does(line)).toBe(1);
    grants.push((await answer(['approve', '--workspace'])).id);
    await until('the other run to have the grant', async () => (await second.does(line)) === 0);
  }
  await answer(['revoke', grants[0]]);
  expect([await first.does(a), await second.does(a)]).toEqual([1, 1]);
  await Promise.all([first.end(), second.end()]);

  expect((await execute(lab, sh(`${a}; ${b}`, ...flags))).stdout).toBe('b\n');
  expect((await answer(['approvals'])).grants).toMatchObject([{ id: grants[1], state: 'active' }]);
  await answer(['revoke', grants[1]]);
  expect((await execute(lab, sh(b, ...flags))).stdout).toBe('');
});

test('alerts, audit and log verify read the past runs', async () => {
  const alerts = (await akctl(['alerts', '--limit', '2'])).stdout.trim().split('\n');
  expect(alerts.map((line) => JSON.parse(line).syscall.resource)).toEqual(
    ['a', 'b'].map((name) => `${lab.home}/asked/${name}`),
  );
  expect(await answer(['audit', '--action', 'approval.approve'])).toContainEqual(
    expect.objectContaining({ by: expect.objectContaining({ uid: USER.uid }) }),
  );
  expect(JSON.parse((await akctl(['log', 'verify', '--json'])).stdout)).toMatchObject({ keyed: false, faults: [] });
  const segment = lab.inside(`${STORE}/runs/${fs.readdirSync(lab.inside(`${STORE}/runs`))[0]}/wal/wal-1.jsonl`);
  fs.writeFileSync(segment, fs.readFileSync(segment, 'utf8').replace('id_ed25519', 'id_ed25518'));
  expect(await akctl(['log', 'verify'])).toMatchObject({ status: 1, stdout: expect.stringContaining('ALTERED') });
});

test('an exception is no wider than the command, or the program, that was refused', async () => {
  const rules = [
    { name: 'no-push', when: { system: { op: 'exec', program: 'tool', args: 'push' } }, effect: 'Block' },
    blockRead('no-env', '~/dotenv'),
  ];
  lab.write('dotenv', 'A=1\n');
  const tool = lab.write('tool', '#!/bin/sh\n', 0o755);
  const server = lab.write(
    'server.js',
    "require(process.cwd() + '/config.js'); require('fs').readFileSync(process.env.HOME + '/dotenv');",
  );
  const live = await liveRun({}, '--policy', lab.write('narrow.yaml', policyText(...rules)));
  for (const [refused, ...wider] of [
    [`${tool} push -f`, `${tool} push -f main`, `${tool} -f push`],
    [`echo 0 > config.js; node ${server}`, 'cat ~/dotenv'],
  ]) {
    expect(await live.does(refused)).not.toBe(0);
    await answer(['allow']);
    expect(await live.does(refused)).toBe(0);
    for (const line of wider) expect(await live.does(line)).not.toBe(0);
  }
  await live.end();
});
