/** What the gRPC server and the dashboard both do for a caller. */
import type { Hub } from '../export/hub';
import type { SessionView } from '../model/events';
import type { Exception } from '../model/history';
import type { Log } from '../model/log';
import type { Order } from '../model/orders';
import { Refusal } from '../model/refusal';
import { type Caller, changer, findSession, sees } from './access';
import type { ControlPorts, DaemonStatus } from './ports';

export interface Services {
  ports: ControlPorts;
  hub: Hub;
  log: Log;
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
    throw new Refusal('forbidden', `only root or ${session.user} may ${verb} this session`);
  }
  if (session.state !== 'active') throw new Refusal('conflict', `session ${session.id} has ended`);
  log.info({ session: session.id, by }, `a caller asked to ${verb} a session`);
  await ports.order(session.id, verb, by);
  return ports.sessions().find(({ id }) => id === session.id) ?? session;
}

export function statusWithLosses({ ports, hub }: Services): DaemonStatus {
  const daemon = ports.status();
  return { ...daemon, log_fault: hub.logFault(), losses: { ...daemon.losses, ...hub.losses() } };
}

/** Makes a lasting exception for an alert, if the caller may. */
export async function allowAlert({ ports, hub }: Services, caller: Caller, id: string): Promise<Exception> {
  const { uid: byUid, pid } = changer(caller);
  const by = { uid: byUid, pid };
  const explanation = await ports.history((uid) => sees(caller, uid)).explain(id);
  const { session } = explanation;
  if (!(await ports.approvals.mayDecide(by.uid, session.uid))) {
    throw new Refusal('forbidden', `only root or an approver for ${session.user} may make this exception`);
  }
  const exception = await ports.allow(explanation);
  const detail = { alert_id: explanation.alerts[0]?.alert_id, file: exception.file, text: exception.text };
  hub.audit({ action: 'policy.allow', by, session_id: session.id, uid: session.uid, detail });
  return exception;
}
