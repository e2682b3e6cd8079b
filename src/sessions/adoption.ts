/** The ways in which a process that is already running becomes a session. */
import { addWorkspace } from './workspaces';
import type { SessionInput } from '../../statecharts/session';
import type { Snapshot } from '../actors/session/snapshot';
import type { SessionRef } from '../actors/session/session';
import type { Supervisor } from '../actors/supervisor';
import type { LaunchRequest } from '../control/ports';
import type { Adoption, Kernel, KernelSession } from '../model/kernel';
import { type Log, orWarn } from '../model/log';
import { identifyAgent, signatures } from '../agents/recognise';
import { argumentsOf, executableOf, listProcesses, statusOf } from '../sensors/processes';

export interface Adopter {
  kernel: Kernel;
  supervisor: Supervisor;
  log: Log;
}

/** Adds to each session's process tree the members that started before this daemon did. */
export function learnMembers(kernel: Kernel, sessions: SessionRef[]): void {
  const census = kernel.census();
  for (const session of sessions) {
    const pids = census.get(session.key.serial) ?? [];
    const members = pids.map((pid) => ({ pid, ppid: statusOf(pid)?.ppid ?? 0, exe: executableOf(pid) ?? '' }));
    session.send({ type: 'members', members });
  }
}

export function failureOf({ key }: SessionRef): Error {
  return new Error(`the actor of session ${key.id} failed; the daemon's log has the cause`);
}

/** Resolves once the kernel holds the rules for the session's present state. Rejects if it could not be given them. */
export async function arm(session: SessionRef): Promise<void> {
  session.send({ type: 'arm' });
  if (!(await session.armed())) throw failureOf(session);
}

function adopt(adopter: Adopter, adoption: Adoption, details: Omit<SessionInput, 'session'>): SessionRef {
  const session = adopter.supervisor.admit(adopter.kernel.adopt(adoption), details);
  learnMembers(adopter.kernel, [session]);
  return session;
}

function adoptOrWarn(adopter: Adopter, adoption: Adoption, details: Omit<SessionInput, 'session'>): void {
  const { pid, agent } = adoption;
  if (adopter.kernel.sessionOf(pid)) return;
  orWarn(adopter.log, { pid, agent }, 'could not adopt a running agent', () => adopt(adopter, adoption, details));
}

/** Gives actors to the sessions that came from another layout of kernel state, with what the journal knew of them. */
export function admitCarried({ kernel, supervisor }: Adopter, carried: KernelSession[], earlier: Snapshot[]): void {
  const sessions = carried.map((session) => {
    const context = earlier.find((snapshot) => snapshot.context.session.rootPid === session.rootPid)?.context;
    const { origin = 'adopted', cwd, workspace, profile } = context ?? {};
    return supervisor.admit(session, { origin, cwd, workspace, profile });
  });
  for (const session of sessions) session.send({ type: 'tick' });
  if (sessions.length > 0) learnMembers(kernel, sessions);
}

/** Adopts the agents that were running before the daemon. With a scope, no process outside it is looked at. */
export function adoptRunningAgents(adopter: Adopter, detected: string[], scope: string | undefined): void {
  const known = signatures(detected);
  const found = listProcesses(scope).flatMap((pid) => {
    const argv = argumentsOf(pid);
    const agent = argv && identifyAgent(executableOf(pid) ?? '', argv, known);
    return agent ? [{ pid, agent, started: statusOf(pid)?.started ?? 0 }] : [];
  });
  // Oldest first, so that a launcher takes the agent that it started into its own session.
  found.sort((a, b) => a.started - b.started || a.pid - b.pid);
  for (const { pid, agent } of found) adoptOrWarn(adopter, { pid, agent }, { origin: 'adopted' });
}

/** Makes a session of a waiting `gate launch`. Resolves once its command may run; kills it if that cannot be. */
export async function launch(adopter: Adopter, request: LaunchRequest): Promise<SessionRef> {
  const { kernel } = adopter;
  const { pid, agent, workspace, moreWorkspaces = [], seccompFd } = request;
  if (kernel.backend === 'fallback' && seccompFd === undefined) {
    throw new Error('the fallback backend needs a seccomp listener from the launcher');
  }
  const session = adopt(adopter, { pid, agent, launcher: true }, { origin: 'run', workspace });
  try {
    await arm(session);
    for (const named of moreWorkspaces) await addWorkspace(session, { named });
    await session.undoable();
    if (seccompFd !== undefined) await kernel.gate(session.key, pid, seccompFd);
    return session;
  } catch (error) {
    session.send({ type: 'kill', cause: 'the launch failed' });
    throw error;
  }
}
