/** The sessions' own socket. A caller is known by the session that its process is in, and can name no other. */
import type { Socket } from 'node:net';
import type { UntypedServiceImplementation } from '@grpc/grpc-js';
import { Refusal } from '../model/refusal';
import { REFUSALS_LIMIT } from '../model/worker';
import { peerOf } from './access';
import { actionOf } from './approval-requests';
import type { ControlPorts } from './ports';
import type { WorkerCalls } from './protocol';
import { type Answers, jsonMethods } from './unary';

export function workerMethods(ports: ControlPorts, socket: Socket): UntypedServiceImplementation {
  const { worker } = ports;
  const { credentials, isSame } = peerOf(socket, ports);

  function ownId(): string {
    const id = worker.idOf(credentials.pid);
    if (id && isSame()) return id;
    throw new Refusal('forbidden', 'the worker role needs a caller that is running in an agent session');
  }

  function inRange(limit: number): number {
    if (limit >= 1 && limit <= REFUSALS_LIMIT) return limit;
    throw new Refusal('invalid', `the limit must be from 1 to ${REFUSALS_LIMIT}`);
  }

  return jsonMethods({
    OwnSession: () => worker.session(ownId()),
    OwnRefusals: ({ limit }) => worker.refusals(ownId(), inRange(limit)),
    Predict: ({ action }) => worker.predict(ownId(), actionOf(action)),
    RequestApproval: ({ action, note }) => worker.request(ownId(), actionOf(action), note),
  } satisfies Answers<WorkerCalls>);
}
