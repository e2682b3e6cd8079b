import { statSync } from 'node:fs';
import { findAgent } from '../agents/catalog';
import { cloudsInUse, cloudSwitches } from '../agents/cloud-use';
import { readOwnedPart } from '../export/owned-file';
import type { SessionContext } from '../../statecharts/session';
import { cgroupRoot } from '../kernel-maps';
import type { Kernel } from '../model/kernel';
import type { Root } from '../model/root';
import type { Profile } from '../model/session';
import { OWN_VIEW, type View } from '../model/view';
import { findAccount } from '../sensors/accounts';
import { endpointVariables, modelEndpoints } from '../sensors/model-endpoints';
import { cgroupOf, directoryOf, listProcesses, statusOf, variablesOf } from '../sensors/processes';
import { findWorkspace, resolved, withWorktrees } from '../sensors/workspace';
import type { Config } from '../daemon/config';
import { areHostsOwn, readContainer } from './container';
import { commandLineOf } from './privacy';

type Settings = Pick<Config, 'scope' | 'capturePrompts' | 'undo'>;

const LAUNCHER_LIMIT = 1024;
const MAX_SETTINGS_BYTES = 1024 * 1024;

/** The parent's command line, unless the parent is outside the scope and so may not be read. */
function launcherOf(pid: number, { scope, capturePrompts }: Settings): string | undefined {
  const ppid = statusOf(pid)?.ppid;
  if (!ppid || (scope && !listProcesses(scope).includes(ppid))) return undefined;
  return commandLineOf(ppid, capturePrompts)?.slice(0, LAUNCHER_LIMIT);
}

function cgroupAt(pid: number): Profile['cgroup'] {
  const path = cgroupOf(pid, cgroupRoot());
  const id = path && statSync(path, { throwIfNoEntry: false })?.ino;
  return path && id ? { path, id } : undefined;
}

/** Reads who runs a session, where, and with which model. Of its processes, only members are read. */
export async function readProfile(
  context: SessionContext,
  kernel: Kernel,
  settings: Settings,
  view: View,
): Promise<Profile> {
  const { session } = context;
  // The first process may have exited, and its pid may now be another's.
  const pid =
    kernel.sessionOf(session.rootPid)?.serial === session.serial ? session.rootPid : kernel.members(session)[0];
  const agent = findAgent(session.agent);
  const variables = pid ? variablesOf(pid, ['HOME', 'CI', ...endpointVariables(), ...cloudSwitches(agent)]) : {};
  const start = context.cwd || (pid ? directoryOf(pid) : undefined);
  const cgroup = pid ? cgroupAt(pid) : undefined;
  const launchedBy = pid === session.rootPid ? launcherOf(pid, settings) : undefined;

  const [account, container] = await Promise.all([
    findAccount(session.uid),
    pid && view !== OWN_VIEW ? readContainer(pid, session.uid, view) : undefined,
  ]);
  const mountedHomes = container?.mounted.flatMap(({ path, as }) => (as ? [] : [path])) ?? [];
  const named = [container?.home ?? account?.home, variables.HOME, ...mountedHomes].filter(
    (home): home is string => home?.startsWith('/') === true,
  );
  const spellings = await Promise.all(
    named.map(async (home) => ({ written: home.replace(/\/+$/, ''), real: await resolved(home, view) })),
  );
  const homes = [...new Set(spellings.map(({ real }) => real))].filter((home) => home !== '/');
  const workspace = await findWorkspace({ start, named: context.workspace, view }, homes);
  const workspaces = await withWorktrees(workspace.directories, homes, view);
  const contained = !(await areHostsOwn(['/', ...workspaces], view));
  const owner = { uid: session.uid, gids: account?.gids ?? [], view };
  const read = async (path: string): Promise<string> =>
    (await readOwnedPart(await resolved(path, view), owner, 0, MAX_SETTINGS_BYTES)).content.toString();
  return {
    user: account?.name ?? String(session.uid),
    groups: account?.groups ?? [],
    gids: account?.gids ?? [],
    roots: [
      ...homes.map((path): Root => ({ kind: 'home', path })),
      ...workspaces.map((path): Root => ({ kind: 'workspace', path })),
    ],
    endpoints: modelEndpoints(variables),
    clouds: await cloudsInUse(agent, { variables, homes, workspaces: workspace.directories.slice(0, 1), read }),
    homeLink: spellings.findLast(({ written, real }) => written !== real && real !== '/'),
    mounted: container?.mounted.filter(({ as }) => as),
    nameService: container?.nameService,
    contained,
    cgroup,
    launchedBy,
    undo: settings.undo && !contained && workspaces.length > 0,
    inCi: !/^(0|false|no|off|)$/i.test(variables.CI ?? ''),
    warnings: [...(workspace.warning ? [workspace.warning] : []), ...(container?.warnings ?? [])],
  };
}
