import { isAbsolute } from 'node:path';
import type { UntypedServiceImplementation } from '@grpc/grpc-js';
import { agentNames } from '../agents/catalog';
import type { AuditRecord } from '../model/audit';
import type { SemanticContent, SessionView } from '../model/events';
import { type Order, ORDER_NAMES, ORDERS } from '../model/orders';
import { Refusal } from '../model/refusal';
import { type Caller, changer, checkOutsider, findSession, sees } from './access';
import { actionOf, termsOf } from './approval-requests';
import { liveProcess, outerPidOfChild } from './live-process';
import type { Credentials, LaunchRequest, PolicyStatus } from './ports';
import type { ControlCalls, SessionRequest } from './protocol';
import { giveOrder, type Services, statusWithLosses } from './services';
import { type Answers, jsonMethods } from './unary';
import type { Dashboard } from './web';

const PATH_LIMIT = 4096;
const AUDIT_LIMIT = 10_000;

const MOST_WORKSPACES = 16;

function launchRequest(request: ControlCalls['Launch']['request']): LaunchRequest {
  const { pid, seccomp_fd, agent: name, workspace, more_workspaces: more = [] } = request;
  const agent = agentNames().find((known) => known === (name || 'unknown'));
  if (!agent) throw new Refusal('invalid', `the agent must be one of ${agentNames().join(', ')}`);
  if (seccomp_fd !== undefined && seccomp_fd < 0) throw new Refusal('invalid', 'the seccomp descriptor is negative');
  if (more.length >= MOST_WORKSPACES) throw new Refusal('invalid', `the limit is ${MOST_WORKSPACES} workspaces`);
  const isPath = (path: string): boolean =>
    isAbsolute(path) && !path.includes('\0') && Buffer.byteLength(path) < PATH_LIMIT;
  if ((workspace && !isPath(workspace)) || !more.every(isPath)) {
    throw new Refusal('invalid', `the workspace must be an absolute path of under ${PATH_LIMIT} bytes`);
  }
  return {
    pid,
    seccompFd: seccomp_fd,
    agent,
    workspace: workspace || undefined,
    ...(more.length > 0 && { moreWorkspaces: more }),
  };
}

/** Finds the caller's own child, by the id that it has in the caller's PID namespace. Throws for any other process. */
function ownChild(pid: number, by: Credentials): { pid: number; uid: number } {
  const outerPid = outerPidOfChild(by.pid, pid);
  const child = outerPid === undefined ? undefined : liveProcess(outerPid);
  const uid = child?.uids[0];
  if (outerPid === undefined || uid === undefined || child?.parent !== by.pid) {
    throw new Refusal('forbidden', `process ${pid} is not a running child of the caller`);
  }
  if (by.uid !== 0 && child.uids.some((id) => id !== by.uid)) {
    throw new Refusal('forbidden', `process ${pid} does not run as the caller's user`);
  }
  return { pid: outerPid, uid };
}

type OrderCalls = Record<(typeof ORDERS)[Order]['rpc'], (request: SessionRequest) => Promise<SessionView>>;

/** What each call answers. The client takes its types from here. */
function answers(services: Services, identified: Promise<Caller>, dashboard: Dashboard) {
  const { ports, hub } = services;
  const find = async (id: string): Promise<SessionView> => findSession(await identified, ports.sessions(), id);
  async function withLocal(policy: PolicyStatus): Promise<PolicyStatus> {
    const caller = await identified;
    const local = ports.localDiagnostics?.((uid) => sees(caller, uid)) ?? [];
    return { ...policy, diagnostics: [...policy.diagnostics, ...local] };
  }
  const orders = ORDER_NAMES.map((order) => [
    ORDERS[order].rpc,
    async ({ id }: SessionRequest) => giveOrder(services, await identified, order, id),
  ]);

  return {
    ...(Object.fromEntries(orders) as OrderCalls),
    async Status() {
      await checkOutsider(identified);
      const status = statusWithLosses(services);
      return { ...status, policy: await withLocal(status.policy) };
    },
    Inspect: async ({ id }) => ports.inspect((await find(id)).id),
    Charts: () => checkOutsider(identified).then(() => ports.charts()),
    Dashboard: async () => dashboard.link(await identified),
    Reload: async () => withLocal(await ports.reload(changer(await identified))),
    async Launch(wire) {
      const by = changer(await identified);
      const request = launchRequest(wire);
      const parent = wire.parent_pid ? { ...by, pid: ownChild(wire.parent_pid, by).pid } : by;
      return ports.launch({ ...request, ...ownChild(request.pid, parent) });
    },
    async Wait({ id }) {
      const session = await ports.ended((await find(id)).id);
      hub.flush();
      return session;
    },
    async Audit({ action, session, limit }) {
      if (limit > AUDIT_LIMIT) throw new Refusal('invalid', `the limit is at most ${AUDIT_LIMIT}`);
      const caller = await identified;
      const visible = ({ uid, by }: AuditRecord): boolean =>
        caller.seesAll || [uid, by?.uid].some((user) => user !== undefined && sees(caller, user));
      return ports.auditTrail({ action, session, limit: limit || 100 }, visible);
    },
    async Expand({ id }) {
      const caller = await identified;
      // Only the unix socket tells whether the caller is itself an agent.
      if (!caller.peer?.outside()) {
        throw new Refusal('forbidden', 'a body needs the unix socket, and a caller in no agent session');
      }
      const json = ports.expand(id.trim(), (uid) => sees(caller, uid));
      if (!json) throw new Refusal('not-found', `no body "${id.slice(0, 64)}" is kept for you`);
      return JSON.parse(json.toString()) as SemanticContent;
    },
    Approvals: async () => ports.approvals.list(await identified),
    Approve: async (wire) => ports.approvals.approve(wire.id, termsOf(wire), changer(await identified)),
    Attend: async ({ session, away }) => ports.approvals.attend(session, !away, changer(await identified)),
    Deny: async ({ id }) => ports.approvals.deny(id, changer(await identified)),
    Revoke: async ({ id }) => ports.approvals.revoke(id, changer(await identified)),
    async Issue({ session, rule, action, ...terms }) {
      return ports.approvals.issue(
        session,
        { rule, action: actionOf(action) },
        termsOf(terms),
        changer(await identified),
      );
    },
    Redeem: async ({ session, token }) => ports.approvals.redeem(session, token, changer(await identified)),
  } satisfies Answers<ControlCalls>;
}

export type Answer<Name extends keyof ControlCalls> = Awaited<ReturnType<ReturnType<typeof answers>[Name]>>;

/** The methods of `AgentKnoxControl` for one connection. Each replies with its answer as JSON. */
export function controlMethods(
  services: Services,
  identified: Promise<Caller>,
  dashboard: Dashboard,
): UntypedServiceImplementation {
  return jsonMethods(answers(services, identified, dashboard));
}
