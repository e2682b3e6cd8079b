import { Metadata, type ServerWritableStream, status, type UntypedServiceImplementation } from '@grpc/grpc-js';
import type { Hub } from '../export/hub';
import { EVENT_KINDS, type EventRecord } from '../export/record';
import { unixNanos } from '../model/unix-time';
import { type Caller, checkOutsider, rulesFor, sees } from './access';
import type { ControlPorts } from './ports';
import { type ExportCalls, jsonBytes, type WireEnvelope } from './protocol';
import { type Handlers, unaryMethods } from './unary';

/** Every open stream costs time on every event, so a user other than root gets only so many. */
export const STREAM_LIMIT = 32;

type StreamCall = ServerWritableStream<{ kinds: string[] }, WireEnvelope>;

export interface ExportService {
  /** The methods for one connection. */
  methods(caller: Promise<Caller>): UntypedServiceImplementation;
  endStreams(): void;
}

function wireEnvelope({ kind, time, json }: EventRecord): WireEnvelope {
  return { kind, time_unix_nano: String(unixNanos(time)), data: Buffer.from(json) };
}

export function createExportService(ports: ControlPorts, hub: Hub): ExportService {
  const streams = new Map<StreamCall, { uid?: number; stop(): void }>();

  function stream(call: StreamCall, caller: Caller): void {
    if (call.cancelled) return;
    const { uid } = caller;
    if (uid !== 0 && [...streams.values()].filter((open) => open.uid === uid).length >= STREAM_LIMIT) {
      call.emit('error', { code: status.RESOURCE_EXHAUSTED, details: `the limit is ${STREAM_LIMIT} streams per user` });
      return;
    }
    const kinds = new Set(call.request.kinds);
    const subscription = hub.subscribe({
      accepts: (record) => (kinds.size === 0 || kinds.has(record.kind)) && sees(caller, record.uid),
      send: (record) => call.write(wireEnvelope(record)),
    });
    const stop = (): void => {
      subscription.close();
      streams.delete(call);
    };
    streams.set(call, { uid, stop });
    call.on('drain', () => subscription.resume()).on('cancelled', stop);
    // The headers tell the client that nothing published from here on will pass it by.
    call.sendMetadata(new Metadata());
  }

  function handlers(identified: Promise<Caller>): Handlers<ExportCalls> {
    return {
      async Recent(request) {
        const caller = await identified;
        const kind = EVENT_KINDS.find((known) => known === (request.kind || 'alert'));
        const records = kind ? hub.recent(kind).filter((record) => sees(caller, record.uid)) : [];
        return { events: records.slice(-(request.limit || 100)).map(wireEnvelope) };
      },
      async ListSessions() {
        const caller = await identified;
        const sessions = ports.sessions().filter((session) => sees(caller, session.uid));
        return { sessions: sessions.map(jsonBytes) };
      },
      async ListPolicies({ all }) {
        await checkOutsider(identified);
        return {
          summaries: jsonBytes(rulesFor(await identified, ports).filter((rule) => all || rule.origin === 'policy')),
        };
      },
    };
  }

  return {
    methods: (identified) => ({
      ...unaryMethods(handlers(identified)),
      Stream: (call: StreamCall) => void identified.then((caller) => stream(call, caller)),
    }),
    endStreams() {
      for (const [call, open] of streams) {
        open.stop();
        call.end();
      }
    },
  };
}
