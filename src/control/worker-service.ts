/** The sessions' own socket. A caller is known by the session that its process is in, and can name no other. */
import type { Socket } from 'node:net';
import type { UntypedServiceImplementation } from '@grpc/grpc-js';
import { Refusal } from '../model/refusal';
import { REFUSALS_LIMIT } from '../model/worker';
import { peerOf } from './access';
import { actionOf } from './approval-requests';
import type { ControlPorts } from './ports';
import { jsonBytes, type WorkerCalls } from './protocol';
import { type Handlers, unaryMethods } from './unary';

export function workerMethods(ports: ControlPorts, socket: Socket): UntypedServiceImplementation {
  const { worker } = ports;
  const { credentials, isSame } = peerOf(socket, ports);

  async function answer(ask: (id: string) => Promise<object>): Promise<{ data: Buffer }> {
    const id = worker.idOf(credentials.pid);
    if (!id || !isSame()) {
      throw new Refusal('forbidden', 'the worker role needs a caller that is running in an agent session');
    }
    return { data: jsonBytes(await ask(id)) };
  }

  function inRange(limit: number): number {
    if (limit >= 1 && limit <= REFUSALS_LIMIT) return limit;
    throw new Refusal('invalid', `the limit must be from 1 to ${REFUSALS_LIMIT}`);
  }

  const handlers: Handlers<WorkerCalls> = {
    OwnSession: () => answer((id) => worker.session(id)),
    OwnRefusals: ({ limit }) => answer((id) => worker.refusals(id, inRange(limit))),
    Predict: ({ action }) => answer((id) => worker.predict(id, actionOf(action))),
    RequestApproval: ({ action, note }) => answer((id) => worker.request(id, actionOf(action), note)),
  };
  return unaryMethods(handlers);
}
