import { Readable, type Writable } from 'node:stream';
import type { handleServerStreamingCall, UntypedServiceImplementation } from '@grpc/grpc-js';
import type { EventKind } from '../model/events';
import type { History } from '../model/history';
import { orUndefined } from '../model/or-undefined';
import { Refusal } from '../model/refusal';
import { type Caller, changer, checkOutsider, sees } from './access';
import type { HistoryCalls, HistoryRequest, Reply } from './protocol';
import { allowAlert, type Services } from './services';
import { type Answers, jsonMethods, statusOf } from './unary';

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
    async Page({ name, body }) {
      const caller = await identified;
      changer(caller);
      const request = orUndefined((): unknown => JSON.parse(body.toString()));
      if (request === undefined) throw new Refusal('invalid', 'the body is not JSON');
      return (await import('./web/api')).answerCall({ services, caller }, name, request);
    },
  };
  return { ...jsonMethods(answers), Lines };
}
