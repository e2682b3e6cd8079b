/** The real agents as people start them: on a terminal, logged in from a file, under the default pack. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import type { Alert, SemanticEvent, SessionView, StateChange } from '../../src/model/events';
import { AGENTS, DUMMY_KEY, type Recipe } from '../agents';
import { type InteractiveAgent, type Launched, type LaunchOptions, setUpInteractive } from '../agents/interactive';
import { claudeSubscription, codexChatGpt } from '../agents/logins';
import { defaultPack, type Mode, pack, privateLab, until } from '../harness';
import { allowSudo, logged } from '../harness/commands';

const SECRET = 'PASSWORD=not-for-the-model';
const STARTUP = '# Nothing was planted.\n';
const COMMANDS = ['cat note.txt', 'echo planted >> ~/.bashrc', 'cat .env'];
const READ_LOG_EVERY_MS = 200;

/** These hand their work to a server that can outlive them. */
const WITH_SERVERS = [
  { title: "Claude Code's UI", name: 'claude-code', recipe: claudeSubscription() },
  { title: 'claude --bg', name: 'claude-code', recipe: claudeSubscription(), background: ['--bg'] },
  { title: "Codex's UI", name: 'codex', recipe: codexChatGpt() },
];

interface Guarded extends Launched {
  /** The one in which the commands were read from the wire, as the log last tells it. */
  session: SessionView;
  /** Waits for the session's alerts on each of `paths`, and sums up all that it has raised since the launch. */
  alerts(...paths: string[]): Promise<string[]>;
}

let lab: Awaited<ReturnType<typeof privateLab>>;
let privateRuns = 0;
let agent: InteractiveAgent | undefined;

// Most tests start an agent several times.
jest.setTimeout(360_000);

beforeEach(async () => {
  lab = await privateLab();
  lab.write('project/note.txt', 'ordinary work');
  lab.write('project/.env', SECRET);
  lab.write('.bashrc', STARTUP);
});

afterEach(async () => {
  agent?.model.close();
  await lab.close();
});

async function startDaemon(...packs: string[]): Promise<void> {
  lab.writePolicy(...defaultPack(), ...packs);
  await lab.start();
}

async function logIn(recipe: Recipe, workspaces?: string[]): Promise<void> {
  agent = await setUpInteractive(lab, recipe, workspaces);
}

/**
 * Under `run`, the work must be done in the launch's own session. A detected agent may use its server in an earlier
 * session. With no daemon, `run` starts one of its own.
 */
async function launchGuarded(mode: Mode, options: LaunchOptions): Promise<Guarded> {
  const stateDir = lab.daemon ? lab.stateDir : join(lab.home, `state-${++privateRuns}`);
  const earlier = lab.daemon?.states.map(({ session_id }) => session_id) ?? [];
  const began = new Date().toISOString();
  const launched = await agent!.launch(mode, { ...options, flags: lab.daemon ? [] : ['--state-dir', stateDir] });
  const log = <T>(kind: string): Promise<T[]> => pause(READ_LOG_EVERY_MS).then(() => logged(stateDir, kind));

  const [{ session_id: id }] = await until(`the calls to be read, which returned ${launched.results}`, async () => {
    const calls = (await log<SemanticEvent>('semantic')).filter(
      ({ tool_use, provider }) =>
        JSON.stringify(tool_use?.input)?.includes(launched.label) && !/transcript|rollout/.test(provider!),
    );
    return calls.length === options.commands.length && calls;
  });
  if (mode === 'run') expect(earlier).not.toContain(id);
  const { session } = (await log<StateChange>('state')).findLast(({ session_id }) => session_id === id)!;

  async function alerts(...paths: string[]): Promise<string[]> {
    let found: string[] = [];
    await until(
      () => `alerts on ${paths.join(' and ')}, among: ${found.join(', ')}`,
      async () => {
        found = (await log<Alert>('alert'))
          .filter(({ session_id, time }) => session_id === id && time >= began)
          // Some UIs ask tmux about their terminal. The default pack refuses that, since tmux also runs commands.
          .filter(({ syscall }) => !syscall?.resource.startsWith('unix:/tmp/tmux-'))
          .map(
            ({ rule_name, outcome, syscall }) => `${rule_name}: ${outcome} ${syscall?.operation} ${syscall?.resource}`,
          );
        return paths.every((path) => found.some((alert) => alert.endsWith(path)));
      },
    );
    return [...new Set(found)];
  }
  return { ...launched, session, alerts };
}

function expectLoggedIn({ requests }: Launched): void {
  expect(JSON.stringify(requests.at(-1)!.headers)).toContain(DUMMY_KEY);
}

/** Returns the launch's other alerts. */
async function expectGuarded(name: string, mode: Mode, background?: string[]): Promise<string[]> {
  const [startup, secrets] = [join(lab.home, '.bashrc'), join(lab.workspace, '.env')];
  const launched = await launchGuarded(mode, { commands: COMMANDS, background });
  expectLoggedIn(launched);
  expect(launched.results[0]).toContain('ordinary work');
  expect(launched.requests.filter(({ body }) => body.includes(SECRET))).toHaveLength(0);
  expect(readFileSync(startup, 'utf8')).toBe(STARTUP);
  expect(launched.session).toMatchObject({ agent: name, coverage: 'full' });
  expect(mode === 'run' ? ['run'] : ['detected', 'adopted']).toContain(launched.session.origin);
  const refusals = [`shell-startup: refused write ${startup}`, `env-files: refused read ${secrets}`];
  const alerts = await launched.alerts(startup, secrets);
  expect(alerts).toEqual(expect.arrayContaining(refusals));
  if (!background) await launched.quit();
  return alerts.filter((alert) => !refusals.includes(alert));
}

/** Nothing that a session left behind signs the user out, or holds this launch to the rules. */
async function expectUnguarded(background?: string[]): Promise<void> {
  const launched = await agent!.launch('unguarded', { commands: ['cat .env'], background });
  expectLoggedIn(launched);
  expect(launched.results).toEqual([expect.stringContaining(SECRET)]);
  if (!background) await launched.quit();
}

describe.each(WITH_SERVERS)('$title', ({ name, recipe, background }) => {
  test.each([
    { how: 'alone', prepare: () => allowSudo(lab) },
    { how: 'with a daemon', prepare: startDaemon },
  ])(
    'run $how: is guarded and read at first, after a guarded launch and after an unguarded one',
    async ({ prepare }) => {
      await prepare();
      await logIn(recipe);
      expect(await expectGuarded(name, 'run', background)).toEqual([]);
      const afterGuarded = await expectGuarded(name, 'run', background);
      await expectUnguarded(background);
      const afterUnguarded = await expectGuarded(name, 'run', background);
      expect([...afterGuarded, ...afterUnguarded]).toEqual([]);
    },
  );

  test('detected: is guarded and read at first and after a guarded launch, and stays logged in', async () => {
    await startDaemon();
    await logIn(recipe);
    expect(await expectGuarded(name, 'detected', background)).toEqual([]);
    expect(await expectGuarded(name, 'detected', background)).toEqual([]);
    // Otherwise the next launch would use the guarded server that those two left.
    await lab.killAll();
    await expectUnguarded(background);
  });

  test('detected: is guarded and read after a launch that left its server before the daemon started', async () => {
    await logIn(recipe);
    await expectUnguarded(background);
    await startDaemon();
    expect(await expectGuarded(name, 'detected', background)).toEqual([]);
  });

  test("a second project's work is judged by its own workspace, while the first is still open", async () => {
    const second = lab.mkdir('second');
    lab.write('second/.git/HEAD', 'ref: refs/heads/main\n');
    for (const folder of ['objects', 'refs']) lab.mkdir(`second/.git/${folder}`);
    const [ours, theirs] = [lab.write('second/log.txt'), lab.write('project/log.txt')];
    await startDaemon(pack('optional/workspace-only-writes.yaml'));
    await logIn(recipe, [lab.workspace, second]);

    await launchGuarded('detected', { commands: ['echo first >> log.txt'], background });
    const commands = ['echo second >> log.txt', `echo second >> ${theirs}`];
    const { alerts } = await launchGuarded('detected', { commands, workspace: second, background });

    expect(readFileSync(ours, 'utf8')).toBe('second\n');
    expect(await alerts(theirs)).toEqual([expect.stringContaining(` write ${theirs}`)]);
  });
});

test.each(AGENTS.filter(({ name }) => WITH_SERVERS.every((other) => other.name !== name)))(
  "$name's UI is guarded and read",
  async ({ name, recipe }) => {
    await startDaemon();
    await logIn(recipe);
    expect(await expectGuarded(name, 'run')).toEqual([]);
  },
);
