/** The daemons that may hold a user's live sessions: the host's, and the private one of each `agentknox run`. */
import { DEFAULT_SOCKET } from '../control/address';
import type { Client } from '../control/client';
import type { PolicyStatus } from '../control/ports';
import type { SessionView } from '../model/events';
import { change, type CommonOptions, isUnreachable, liveRuns, read } from './daemon-link';
import { privateSockets } from './private-sockets';
import { inThisWorkspace, noneHere } from './workspace';

/** The answer of each, with the options that reach it. With `--addr`, or if no private one answers, there is just one. */
export async function askEach<T>(
  options: CommonOptions,
  use: (client: Client) => Promise<T>,
): Promise<{ options: CommonOptions; answer: T }[]> {
  const ask = async (at: CommonOptions): Promise<{ options: CommonOptions; answer: T }> => ({
    options: at,
    answer: await read(at, use),
  });
  const sockets = options.addr === undefined ? privateSockets() : [];
  if (sockets.length === 0) return [await ask(options)];
  const asked = [DEFAULT_SOCKET, ...sockets].map((socket) => ask({ ...options, addr: `unix:${socket}` }));
  const answers = (await Promise.allSettled(asked)).flatMap((each) =>
    each.status === 'fulfilled' ? [each.value] : [],
  );
  return answers.length > 0 ? answers : [await ask(options)];
}

/** The options that reach the daemon which lists this id. If none does, the first is left to say so. */
export async function holderOf(
  prefix: string,
  options: CommonOptions,
  list: (client: Client) => Promise<{ id: string }[]>,
): Promise<CommonOptions> {
  if (options.addr !== undefined || privateSockets().length === 0) return options;
  const all = await askEach(options, list);
  const holders = all.filter(({ answer }) => answer.some(({ id }) => id.startsWith(prefix.trim().toLowerCase())));
  if (holders.length > 1)
    throw new Error(`"${prefix}" fits something in ${holders.length} daemons. Give more of the id`);
  return (holders[0] ?? all[0])?.options ?? options;
}

/** The caller's active sessions in this workspace, oldest first. */
export async function activeHere(options: CommonOptions): Promise<SessionView[]> {
  const all = (await askEach(options, (client) => client.sessions())).flatMap(({ answer }) => answer);
  const here = await inThisWorkspace(all, (session) => session);
  return here.filter(({ state }) => state === 'active').sort((a, b) => (a.id < b.id ? -1 : 1));
}

export async function latestActive(options: CommonOptions): Promise<string> {
  return (await activeHere(options)).at(-1)?.id ?? noneHere('active session');
}

/** For `catch`, where it is no fault that a daemon is not there. */
export function unlessDown(error: unknown): undefined {
  if (!isUnreachable(error)) throw error;
  return undefined;
}

/** Resolves once the caller's live runs, but for the one at `except`, have their policy files in force as they are now. */
export async function reloadRuns(except?: string): Promise<PolicyStatus[]> {
  const others = (await liveRuns()).filter(({ addr }) => addr !== except);
  const reloads = others.map(({ addr }) => change({ addr }, (client) => client.reload()).catch(unlessDown));
  return (await Promise.all(reloads)).filter((status) => status !== undefined);
}

/** The same for the host daemon too, which comes first. With `--addr`, only for that daemon. */
export async function reloadAll(options: CommonOptions): Promise<PolicyStatus[]> {
  const reload = (): Promise<PolicyStatus> =>
    change({ ...options, addr: options.addr ?? `unix:${DEFAULT_SOCKET}` }, (client) => client.reload());
  const runs = options.addr === undefined ? await reloadRuns() : [];
  const host = await (runs.length > 0 ? reload().catch(unlessDown) : reload());
  return host ? [host, ...runs] : runs;
}
