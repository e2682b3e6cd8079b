/** A user who starts a real agent on a terminal, as often as a test likes, with one home and one model. */
import type { Lab } from '../harness';
import type { Mode } from '../harness/lab';
import type { MockModel, SeenRequest } from './mock-model';
import { prepareAgent } from './prepare';
import { PROMPT, type Recipe } from './recipes';
import { startModel } from './start-model';
import { openTerminal, type Terminal } from './terminal';

export interface LaunchOptions {
  /** The shell commands that the model asks for, one in each turn. */
  commands: string[];
  workspace?: string;
  /** Options with which the agent takes its prompt as an argument, and works without a UI. */
  background?: string[];
  /** Options of `agentknox run`. */
  flags?: string[];
  /** What the user does once the agent has its prompt. */
  meanwhile?(terminal: Terminal): Promise<unknown>;
}

export interface Launched {
  /** What each command returned. */
  results: string[];
  /** In each command of this launch, and of no other. */
  label: string;
  requests: SeenRequest[];
  quit: Terminal['quit'];
}

export interface InteractiveAgent {
  model: MockModel;
  /** Resolves once the agent has reported on every command. If a daemon runs, `unguarded` is out of its scope. */
  launch(mode: Mode | 'unguarded', options: LaunchOptions): Promise<Launched>;
}

/** Logs the agent in, once. The caller closes the model. */
export async function setUpInteractive(
  lab: Lab,
  recipe: Recipe,
  workspaces = [lab.workspace],
): Promise<InteractiveAgent> {
  const script: ReturnType<Recipe['shell']>[] = [];
  const { model, authority } = await startModel(lab, script, recipe.hosts);
  const headless = recipe.launch(model.url, authority);
  const { argv, ready, env, files } = recipe.terminal(headless, workspaces);
  const placement = prepareAgent(lab, recipe, {
    ...headless,
    env: { ...headless.env, ...env },
    files: { ...headless.files, ...files },
  });
  let launches = 0;

  async function launch(
    mode: Mode | 'unguarded',
    { commands, workspace, background, flags = [], meanwhile }: LaunchOptions,
  ): Promise<Launched> {
    const label = `launch-${++launches}`;
    script.splice(0, Infinity, ...commands.map((command) => recipe.shell(`echo ${label}; ${command}`)));
    const earlier = model.requests.length;
    const requests = () => model.requests.slice(earlier);

    const launcher = mode === 'run' ? ['agentknox', 'run', ...flags, '--'] : [];
    const terminal = await openTerminal(lab, [...launcher, ...argv, ...(background ? [...background, PROMPT] : [])], {
      ...placement,
      cwd: workspace ?? lab.workspace,
      cgroup: mode === 'unguarded' && lab.daemon ? 'unguarded' : 'scope',
    });
    if (!background) {
      await terminal.until(`${argv[0]} to take a prompt`, (screen) => ready.test(screen));
      await terminal.enter(PROMPT, () => requests().some(({ body }) => body.includes(PROMPT)));
    }
    await meanwhile?.(terminal);
    const isOver = () => model.results.length === commands.length && model.results[0].includes(label);
    const results = await Promise.race([
      terminal.until(`${argv[0]} to play the script`, () => (isOver() ? model.results : undefined)),
      model.failure,
    ]);
    return { results: results!, label, requests: requests(), quit: terminal.quit };
  }

  return { model, launch };
}
