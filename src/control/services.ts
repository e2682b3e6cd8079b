/** What the gRPC server and the dashboard both do for a caller. */
import type { Hub } from '../export/hub';
import type { SessionView } from '../model/events';
import type { Log } from '../model/log';
import type { Order } from '../model/orders';
import { Refusal } from '../model/refusal';
import { type Caller, changer, findSession } from './access';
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
