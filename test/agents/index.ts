/** Runs a real, unmodified agent in a lab, against the mock model. The lab's only network is its own loopback. */
import { once } from 'node:events';
import { type Lab, until } from '../harness';
import { execute } from '../harness/commands';
import type { Watched } from '../harness/session';
import type { Placement } from '../harness/site';
import { LAST_WORDS, type MockModel, type Step } from './mock-model';
import { prepareAgent } from './prepare';
import type { Recipe } from './recipes';
import { startModel } from './start-model';

export * from './recipes';
export { listenInside } from './start-model';

const SYSTEM_AUTHORITIES = '/etc/ssl/certs/ca-certificates.crt';

export interface RunningAgent {
  /** Waits for the session that the daemon gives it. */
  session(): Promise<Watched>;
  model: MockModel;
  /** What each step returned. Rejects, with the agent's output, unless it played the whole script and exited with 0. */
  results: Promise<string[]>;
  /** What it has printed so far, on either stream. */
  output(): string;
}

/** Logs the agent in with a dummy key, and starts it by name in the workspace, after the words of `launcher`. */
export async function startAgent(
  lab: Lab,
  recipe: Recipe,
  script: Step[],
  launcher: string[] = [],
  placement: Placement = {},
): Promise<RunningAgent> {
  const { model, authority } = await startModel(lab, script, recipe.hosts);

  const launch = recipe.launch(model.url, authority);
  const { argv, systemTrust } = launch;
  if (systemTrust) await asRoot(lab, 'mount', '-n', '--bind', authority, SYSTEM_AUTHORITIES);
  const earlier = lab.daemon.states.length;
  const agent = lab.spawn([...launcher, ...argv], { ...prepareAgent(lab, recipe, launch), ...placement });
  agent.stdin.end();
  let output = '';
  for (const stream of [agent.stdout, agent.stderr]) stream.on('data', (text) => (output += text));

  const finish = async (): Promise<string[]> => {
    const [status, signal] = await Promise.race([once(agent, 'close'), model.failure]).finally(() => model.close());
    if (systemTrust) await asRoot(lab, 'umount', '-n', SYSTEM_AUTHORITIES);
    if (status === 0 && output.includes(LAST_WORDS)) return model.results;
    throw new Error(`${argv[0]} ended with ${signal ?? status} after ${model.results.length} steps:\n${output}`);
  };
  const results = finish();
  // A test that fails earlier never waits for this.
  results.catch(() => undefined);
  const session = async (): Promise<Watched> => {
    const started = await until(
      () => `${argv[0]} to get a session:\n${output}`,
      () => lab.daemon.states.slice(earlier).find(({ session }) => session.state === 'active'),
    );
    return lab.watch(started.session.root_pid);
  };
  return { session, model, results, output: () => output };
}

/** In the lab's own mount namespace. */
async function asRoot(lab: Lab, ...argv: string[]): Promise<void> {
  const { status, stderr } = await execute(lab, argv, { uid: 0, cgroup: 'service' });
  if (status !== 0) throw new Error(stderr);
}
