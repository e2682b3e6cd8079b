/** The released programs pin a session, and this build's daemon takes it over. */
import * as fs from 'node:fs';
import { release as kernelVersion } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { backend, COLUMNS, privateLab, type Puppet, type Session, until } from '../harness';
import { approve, asks, grantNow } from '../harness/approvals';
import { pinFolders } from '../harness/enforcer';
import { at, startSink, TAINT_RULE } from '../harness/network';

const block = (name: string, when: object) => ({ name, when, effect: 'Block' });
const reading = (path: string) => ({ op: 'read', path });

const CHART = stringify({
  kind: 'AgentKnoxStatechart',
  metadata: { name: 'door' },
  spec: {
    selector: ['*'],
    events: { LOCK: { system: reading('~/lock') }, UNLOCK: { system: reading('~/unlock') } },
    initial: 'open',
    states: { open: { on: { LOCK: 'locked' } }, locked: { on: { UNLOCK: 'open' } } },
  },
});

const RULES = [
  TAINT_RULE,
  block('root', { system: reading('${workspace}/inside') }),
  block('marker', { system: reading('~/after-mkdir'), condition: { after: 'mkdir' } }),
  block('chart', { system: reading('~/behind-door'), condition: { state: 'door.locked' } }),
  block('provenance', { system: reading('~/written'), semantic: { provenance: 'agent-written' } }),
  block('created', { system: { ...reading('~/made'), preexisting: false } }),
  asks('grant', reading('~/asked')),
];

/** The release only warns of the second rule. */
const WITH_A_TYPO = {
  rules: [block('kept', { system: reading('~/kept') }), block('typo', { system: { op: 'raed' } })],
};

/** The release has no bpf-trace, and Linux 7 rejects its bpf-lsm programs. There, the upgrade changes the backend too. */
const RELEASE_BACKEND = backend === 'bpf-lsm' && parseInt(kernelVersion()) < 7 ? backend : 'fallback';

describe.each(COLUMNS)('a session that the release pinned [$column]', ({ mode }) => {
  let lab: Awaited<ReturnType<typeof privateLab>>;
  let session: Session;
  let held: Session;
  let before: Awaited<ReturnType<typeof lab.daemon.client.inspect>>;
  let grant: Awaited<ReturnType<typeof approve>>;
  let pins: string[];

  const read = async (who: Puppet, name: string) => (await who.child('read', join(lab.home, name))).result;
  const inspect = ({ id }: Session) => lab.daemon.client.inspect(id);

  function install(folder: string): void {
    const link = join(lab.site.dir, 'bin/agentknox');
    fs.rmSync(link);
    fs.symlinkSync(`../product/${folder}/bin/agentknox`, link);
  }

  beforeAll(async () => {
    lab = await privateLab();
    const names = [
      'lock',
      'unlock',
      'after-mkdir',
      'behind-door',
      'written',
      'asked',
      'kept',
      'project/inside',
      'project/.env',
    ];
    for (const name of names) lab.write(name, 'text');
    await startSink(lab);
    lab.writePolicy({ rules: RULES }, CHART, WITH_A_TYPO);
    install('.cache/release');
    await lab.start({ config: { enforcerBackend: RELEASE_BACKEND } });
    expect(fs.existsSync(join(lab.stateDir, 'last-good-policies.json'))).toBe(false);

    [session, held] = [await lab.session(mode), await lab.session(mode)];
    await session.sh(
      'cd; mkdir folder; echo >>written; echo >made; cat lock project/.env; sleep 600 >/dev/null 2>&1 &',
    );
    expect(await read(session, 'asked')).toBe('EPERM');
    grant = await approve(lab, session, { scope: 'session', uses: 3 });
    expect(await read(session, 'asked')).toBe('ok');
    await held.sh('sleep 600 >/dev/null 2>&1 &');
    await lab.daemon.client.quarantine(held.id);
    before = await inspect(session);
    pins = pinFolders(lab);

    await lab.daemon.stop();
    install('.');
    await lab.start();
  }, 600_000);
  afterAll(() => lab.close());

  test('keeps its id, members, roots, states and counts, on the same pins', async () => {
    const { id, members, root_pid, workspace, origin, blocks } = before.session;
    expect([members.length, before.states]).toEqual([
      2,
      expect.arrayContaining(['door.locked', 'session.taint.tainted']),
    ]);
    const after = await inspect(session);
    expect(after.session).toMatchObject({
      id,
      members,
      root_pid,
      workspace,
      origin,
      blocks,
      state: 'active',
      tainted: true,
    });
    expect(after.roots).toEqual(before.roots);
    const withoutCoverage = (states: string[]) => states.filter((state) => !state.startsWith('session.coverage'));
    expect(withoutCoverage(after.states)).toEqual(withoutCoverage(before.states));
    expect(pinFolders(lab)).toEqual(pins);
  });

  test('is still refused for its taint, roots, markers, chart state and provenance, and a new session is not', async () => {
    const fresh = await lab.session(mode, { cwd: lab.mkdir('elsewhere') });
    const attempts = async (who: Session) => [
      (await who.child('connect', at('192.0.2.1'))).result,
      await read(who, 'project/inside'),
      await read(who, 'after-mkdir'),
      await read(who, 'behind-door'),
    ];
    expect([await attempts(session), await attempts(fresh)]).toEqual([Array(4).fill('EPERM'), Array(4).fill('ok')]);
    for (const name of ['written', 'made']) await read(session, name);
    for (const rule of [TAINT_RULE.name, 'root', 'marker', 'chart', 'provenance', 'created']) await session.alert(rule);
  });

  test("shares the release's gate with a new session, whose signal handlers return", async () => {
    const fresh = await lab.session(mode);
    const script = 'trap "printf handled" USR1; kill -USR1 $$; printf ", returned"';
    for (const who of [session, fresh])
      expect(await who.sh(script)).toEqual({ result: 'ok', output: 'handled, returned' });
  });

  test('goes on stepping its chart', async () => {
    await read(session, 'unlock');
    expect(await read(session, 'behind-door')).toBe('ok');
    expect((await inspect(session)).states).toContain('door.open');
  });

  test('has the uses that were left of its grant, and no more', async () => {
    expect(await grantNow(lab, grant)).toMatchObject({ uses: 3, used: 1 });
    expect([await read(session, 'asked'), await read(session, 'asked'), await read(session, 'asked')]).toEqual([
      'ok',
      'ok',
      'EPERM',
    ]);
  });

  test('keeps the rules of a file that this version finds invalid', async () => {
    const { policy } = await lab.daemon.client.status();
    expect(policy.invalid).toEqual([{ path: join(lab.policyDir, '02.yaml'), last_good: true }]);
    expect(await read(session, 'kept')).toBe('EPERM');
  });

  test('stays in quarantine until it is released', async () => {
    expect((await held.command('true')).result).not.toBe('ok');
    await lab.daemon.client.release(held.id);
    await until('the release', async () => (await held.command('true')).result === 'ok');
  });
});
