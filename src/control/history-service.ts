import { Readable, type Writable } from 'node:stream';
import type { handleServerStreamingCall, UntypedServiceImplementation } from '@grpc/grpc-js';
import type { EventKind } from '../model/events';
import type { Exception, History } from '../model/history';
import { Refusal } from '../model/refusal';
import { type Caller, changer, checkOutsider, sees } from './access';
import type { HistoryCalls, HistoryRequest, Reply } from './protocol';
import type { Services } from './services';
import { type Answers, jsonMethods, statusOf } from './unary';

/** Makes a lasting exception for an alert, if the caller may. */
async function allowAlert({ ports, hub }: Services, caller: Caller, id: string): Promise<Exception> {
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

/** The methods of `AgentKnoxHistory` for one connection. */
export function historyMethods(services: Services, identified: Promise<Caller>): UntypedServiceImplementation {
  async function visible(): Promise<History> {
    const caller = await identified;
    return services.ports.history((uid) => sees(caller, uid));
  }

  async function* replies({ id, kinds }: HistoryRequest): AsyncGenerator<Reply> {
    for await (const lines of (await visible()).lines(id, kinds.length > 0 ? (kinds as EventKind[]) : undefined)) {
      yield { data: Buffer.from(lines.join('\n')) };
    }
  }

  const Lines: handleServerStreamingCall<HistoryRequest, Reply> = (call) => {
    const source = Readable.from(replies(call.request), { highWaterMark: 1 });
    call.once('cancelled', () => source.destroy());
    source.on('error', (error) => call.emit('error', statusOf(error))).pipe(call as Writable);
  };

  const answers: Answers<HistoryCalls> = {
    RecordedSessions: async () => (await visible()).sessions(),
    Story: async ({ id }) => (await visible()).story(id),
    Summary: async ({ id }) => (await visible()).summary(id),
    Explain: async ({ id }) => (await visible()).explain(id),
    PolicyVersion: ({ id }) => checkOutsider(identified).then(async () => (await visible()).policy(id)),
    Allow: async ({ id }) => allowAlert(services, await identified, id),
  };
  return { ...jsonMethods(answers), Lines };
}
