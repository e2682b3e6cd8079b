import { isAbsolute } from 'node:path';
import { status, type UntypedServiceImplementation } from '@grpc/grpc-js';
import type { Reporter } from '../export/event-log';
import type { Hub } from '../export/hub';
import type { SessionView } from '../model/events';
import { AGENTS } from '../model/operation';
import { type Caller, changer, checkOutsider, findSession } from './access';
import { evidenceHandlers } from './evidence-calls';
import { approvalHandlers } from './approval-calls';
import { liveProcess } from './live-process';
import type { ControlPorts, Credentials, DaemonStatus, LaunchRequest, Order } from './ports';
import { type ControlCalls, jsonBytes } from './protocol';
import { type Handlers, Refusal, unaryMethods } from './unary';
import type { Dashboard } from './web';

const PATH_LIMIT = 4096;

export interface Services {
  ports: ControlPorts;
  hub: Hub;
  log: Reporter;
}

function launchRequest({ pid, seccomp_fd, agent: name, workspace }: ControlCalls['Launch']['request']): LaunchRequest {
  const invalid = (message: string): Refusal => new Refusal(status.INVALID_ARGUMENT, message);
  const agent = AGENTS.find((known) => known === (name || 'unknown'));
  if (!agent) throw invalid(`the agent must be one of ${AGENTS.join(', ')}`);
  if (seccomp_fd !== undefined && seccomp_fd < 0) throw invalid('the seccomp descriptor is negative');
  if (workspace && (!isAbsolute(workspace) || workspace.includes('\0') || Buffer.byteLength(workspace) >= PATH_LIMIT)) {
    throw invalid(`the workspace must be an absolute path of under ${PATH_LIMIT} bytes`);
  }
  return { pid, seccompFd: seccomp_fd, agent, workspace: workspace || undefined };
}

/** The user that the caller's own child runs as. Throws for any other process. */
function childUser(pid: number, by: Credentials): number {
  const child = liveProcess(pid);
  const uid = child?.uids[0];
  if (uid === undefined || child?.parent !== by.pid) {
    throw new Refusal(status.PERMISSION_DENIED, `process ${pid} is not a running child of the caller`);
  }
  if (by.uid !== 0 && child.uids.some((id) => id !== by.uid)) {
    throw new Refusal(status.PERMISSION_DENIED, `process ${pid} does not run as the caller's user`);
  }
  return uid;
}

/** Checks that the caller may, and resolves to the session afterwards. */
export async function giveOrder(
  { ports, log }: Services,
  caller: Caller,
  verb: Order,
  prefix: string,
): Promise<SessionView> {
  const by = changer(caller);
  const session = findSession(caller, ports.sessions(), prefix);
  if (by.uid !== 0 && by.uid !== session.uid) {
    throw new Refusal(status.PERMISSION_DENIED, `only root or ${session.user} may ${verb} this session`);
  }
  if (session.state !== 'active') throw new Refusal(status.FAILED_PRECONDITION, `session ${session.id} has ended`);
  log.info({ session: session.id, by }, `a caller asked to ${verb} a session`);
  await ports[verb](session.id, by);
  return ports.sessions().find(({ id }) => id === session.id) ?? session;
}

export function statusWithLosses({ ports, hub }: Services): DaemonStatus {
  const daemon = ports.status();
  return { ...daemon, log_fault: hub.logFault(), losses: { ...daemon.losses, ...hub.losses() } };
}

/** The methods of `AgentKnoxControl` for one connection. */
export function controlMethods(
  services: Services,
  identified: Promise<Caller>,
  dashboard: Dashboard,
): UntypedServiceImplementation {
  const { ports, hub } = services;
  const reply = (value: object): { data: Buffer } => ({ data: jsonBytes(value) });
  const find = async (id: string): Promise<SessionView> => findSession(await identified, ports.sessions(), id);

  const change = async (verb: Order, id: string): Promise<{ data: Buffer }> =>
    reply(await giveOrder(services, await identified, verb, id));

  const handlers: Handlers<ControlCalls> = {
    ...evidenceHandlers(ports, identified),
    ...approvalHandlers(ports.approvals, identified),
    Status: () => checkOutsider(identified).then(() => reply(statusWithLosses(services))),
    Inspect: async ({ id }) => reply(await ports.inspect((await find(id)).id)),
    Kill: ({ id }) => change('kill', id),
    Untaint: ({ id }) => change('untaint', id),
    Quarantine: ({ id }) => change('quarantine', id),
    Release: ({ id }) => change('release', id),
    Charts: () => checkOutsider(identified).then(() => reply(ports.charts())),
    Dashboard: async () => reply(await dashboard.link(await identified)),
    async Reload() {
      return reply(await ports.reload(changer(await identified)));
    },
    async Launch(wire) {
      const by = changer(await identified);
      const request = launchRequest(wire);
      return reply(await ports.launch({ ...request, uid: childUser(request.pid, by) }));
    },
    async Wait({ id }) {
      const session = await ports.ended((await find(id)).id);
      hub.flush();
      return reply(session);
    },
  };
  return unaryMethods(handlers);
}
