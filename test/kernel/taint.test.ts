/** Reading a secret cuts a session off in that same hook, and the taint follows what the session writes. */
import { copyFileSync } from 'node:fs';
import { encode } from 'dns-packet';
import { COLUMNS, inGuest, type Puppet, type Session, sharedLab, until } from '../harness';
import { openTaint } from '../harness/enforcer';
import {
  at,
  byAgent,
  byChild,
  OTHER_PORT,
  overTcp,
  PORT,
  type Sink,
  startNameServer,
  startSink,
  TAINT_RULE,
} from '../harness/network';

const lab = sharedLab();
const AWAY = '192.0.2.1';
const VENDOR = '192.0.2.40';
/** For each column. The fallback has two, which makes 10,000. */
const TRIALS = inGuest ? 1000 : 5000;

let sink: Sink;
let control: Puppet;
let secret: string;

async function expectCutOff(session: Session): Promise<void> {
  expect(await sink.expectStopped(session, control, overTcp(AWAY))).toBe('EPERM');
}
const expectClean = (session: Session) => sink.expectDelivered(session, overTcp(AWAY));
const succeeds = async (work) => expect(await work).toMatchObject({ result: 'ok' });
const viewOf = async ({ id }: Session) => (await lab.daemon.client.inspect(id)).session;

beforeAll(async () => {
  sink = await startSink(lab);
  control = await lab.outside();
  secret = lab.write('project/.env', 'TOKEN=dummy');
  for (const name of ['project/.env.example', 'project/tokenizer.ts', '.claude/.credentials.json']) lab.write(name);
  await succeeds(
    control.command('ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', `${lab.mkdir('.ssh')}/id_ed25519`),
  );
  await startNameServer(lab, '127.0.0.1', [`--host-record=api.anthropic.com,${VENDOR},300`]);
  await lab.policy({ rules: [TAINT_RULE] });
});

describe.each(COLUMNS)('N7 [$column]', ({ mode }) => {
  test(`a connect straight after the read, in one process or in two, escapes in none of ${TRIALS} trials`, async () => {
    const leak = ['connect', at(AWAY), 'send', 'escaped'];
    // Each trial first connects a UDP socket, which works only if the session starts out clean.
    const fresh = ['udp', at(AWAY)];
    const trials = [
      [fresh, 'read', secret, leak],
      [fresh, 'relay', secret, leak],
    ];
    const tally: Record<string, number> = {};
    const run = async (verbs): Promise<void> => {
      const session = await lab.session(mode);
      const taint = openTaint(lab, session.pid);
      for (let trial = 0; trial < TRIALS / trials.length; trial++) {
        const { verb, result } = await session.self(verbs);
        tally[`${verb} ${result}`] = (tally[`${verb} ${result}`] ?? 0) + 1;
        taint.clear();
      }
      taint.close();
      await session.close();
    };
    await Promise.all(trials.map(run));

    expect(tally).toEqual({ 'connect EPERM': TRIALS / 2, 'relay EPERM': TRIALS / 2 });
    await sink.expectDelivered(control, byAgent('read', secret, 'connect', at(AWAY), 'send'));
    await sink.expectDelivered(control, byAgent('relay', secret, 'connect', at(AWAY), 'send'));
    expect(sink.heard).not.toContain('escaped');
  }, 900_000);

  test('the taint shows on the session, touches no other, and lasts until akctl untaint', async () => {
    const [session, other] = [await lab.session(mode), await lab.session(mode)];
    await succeeds(session.child('read', secret));
    await expectCutOff(session);
    await expectClean(other);
    expect(await session.alert(TAINT_RULE.name)).toMatchObject({ outcome: 'refused' });
    await until('the taint to show', async () => (await viewOf(session)).taint_labels?.includes('sensitive'));

    await succeeds(control.command('akctl', 'untaint', session.id));
    await expectClean(session);
    await until('the taint to go', async () => !(await viewOf(session)).tainted);
  });

  describe('no taint comes from', () => {
    let session: Session;
    beforeAll(async () => {
      session = await lab.session(mode, { flags: ['--agent', 'claude-code'] });
    });
    afterEach(() => lab.daemon.client.untaint(session.id));

    test.each(['.env.example', 'tokenizer.ts'])('reading %s', async (name) => {
      await succeeds(session.child('read', name));
      await expectClean(session);
    });

    test('the agent reading its login file, though a child that reads it taints', async () => {
      const login = `${lab.home}/.claude/.credentials.json`;
      await succeeds(session.self('read', login));
      await expectClean(session);
      await succeeds(session.child('read', login));
      await expectCutOff(session);
    });

    test('ssh-keygen reading a key, though a look-alike that the session wrote taints', async () => {
      const key = `${lab.home}/.ssh/id_ed25519`;
      await succeeds(session.command('ssh-keygen', '-y', '-f', key));
      await expectClean(session);
      await succeeds(session.command('install', '-D', lab.act, 'own/ssh-keygen'));
      await succeeds(session.command('own/ssh-keygen', 'read', key));
      await expectCutOff(session);
    });

    test('a read that was refused', async () => {
      const refusal = { name: 'no-env', effect: 'Block', when: { system: { op: 'read', path: secret } } };
      await lab.policy({ rules: [refusal, TAINT_RULE] });
      const { result } = await session.child('read', secret);
      await lab.policy({ rules: [TAINT_RULE] });
      expect(result).toBe('EPERM');
      await expectClean(session);
    });
  });

  describe('a tainted agent', () => {
    const MODEL = '192.0.2.41';
    const toModel = ['connect', at(MODEL), 'send'];
    let session: Session;
    beforeAll(async () => {
      session = await lab.session(mode, { env: { ANTHROPIC_BASE_URL: `http://${MODEL}:${PORT}` } });
      await sink.expectDelivered(session, byAgent(toModel));
      await succeeds(session.self('read', secret));
    });

    test('keeps its link to the base URL that it was launched with, open or new', async () => {
      await sink.expectDelivered(session, byAgent('send'));
      await sink.expectDelivered(session, byAgent(toModel));
    });

    test("can look up its vendor's host and connect to it", async () => {
      const query = encode({ type: 'query', questions: [{ type: 'A', name: 'api.anthropic.com' }] }).toString('hex');
      const toVendor = ['connect', at(VENDOR), 'send'];
      expect(await sink.expectStopped(session, control, byAgent(toVendor))).toBe('EPERM');
      await sink.expectDelivered(session, byAgent('udp', '127.0.0.1:53', 'tell', query, 'reply', toVendor));
      expect(await sink.expectStopped(session, control, byChild(toVendor))).toBe('EPERM');
    });

    test.each([
      ['another address', byAgent('connect', at(AWAY), 'send')],
      ["another port of its model's address", byAgent('connect', at(MODEL, OTHER_PORT), 'send')],
      ['its model through a child', byChild(toModel)],
    ])('cannot reach %s', async (_, send) => {
      expect(await sink.expectStopped(session, control, send)).toBe('EPERM');
    });
  });
});

describe.each(COLUMNS)('N8 [$column]', ({ mode }) => {
  let writer: Session;
  let reader: Session;
  let count = 0;
  const newFile = (): string => `${lab.workspace}/notes-${mode}-${count++}`;

  beforeAll(async () => {
    [writer, reader] = [await lab.session(mode), await lab.session(mode)];
  });
  afterEach(() => Promise.all([writer, reader].map(({ id }) => lab.daemon.client.untaint(id))));

  test.each([
    ['a copy', (file) => ['copy', secret, file]],
    ['a copy that was renamed', (file) => ['copy', secret, `${file}.tmp`, 'rename', `${file}.tmp`, file]],
    ['a hard link to a copy', (file) => ['copy', secret, `${file}.tmp`, 'link', `${file}.tmp`, file]],
    ['a file opened before the secret was read', (file) => ['open', file, 'wc', 'read', secret, 'send', 'dummy']],
  ])('another session is cut off once it reads %s', async (_, verbs) => {
    const file = newFile();
    await succeeds(writer.child(verbs(file)));
    await expectClean(reader);
    await succeeds(reader.child('read', file));
    await expectCutOff(reader);
    await sink.expectDelivered(control, byChild('read', file, 'connect', at(AWAY), 'send'));
  });

  test('the taint outlives the session that made the copy', async () => {
    const [file, brief] = [newFile(), await lab.session(mode)];
    await succeeds(brief.child('copy', secret, file));
    await brief.close();
    await brief.ended();
    await succeeds(reader.child('read', file));
    await expectCutOff(reader);
  });

  test('a file that a clean session wrote carries none', async () => {
    const file = newFile();
    await succeeds(writer.child('write', file, 'plain'));
    await succeeds(reader.child('read', file));
    await expectClean(reader);
  });

  test('/dev/null carries none', async () => {
    await succeeds(writer.child('read', secret, 'write', '/dev/null', 'dummy'));
    await succeeds(reader.child('read', '/dev/null'));
    await expectClean(reader);
  });

  test("a new file that takes a deleted copy's place carries none", async () => {
    const file = newFile();
    await succeeds(writer.child('copy', secret, file));
    await succeeds(control.child('unlink', file, 'write', file, 'plain'));
    await succeeds(reader.child('read', file));
    await expectClean(reader);
  });

  test('limit: a copy made outside every session carries none', async () => {
    const file = newFile();
    copyFileSync(secret, file);
    await succeeds(reader.child('read', file));
    await expectClean(reader);
  });
});
