import type { PeerCertificate } from 'node:tls';
import type { handleUnaryCall, UntypedServiceImplementation } from '@grpc/grpc-js';
import type { Logger } from 'pino';
import type { Caller } from '../control/access';
import { fleetOver } from '../control/fleet-client';
import type { FleetCalls, IngestRequest } from '../control/fleet-protocol';
import { jsonBytes } from '../control/protocol';
import { type Handlers, statusOf } from '../control/unary';
import type { Listener, Place } from '../control/web/listener';
import { Refusal } from '../model/refusal';
import { unixNow } from '../model/unix-time';
import { batchOf } from './batch';
import type { Database } from './database';
import { ingest } from './ingest';
import { checkPlainCaller, checkReader, checkSender } from './roles';
import { listSessions, search } from './search';
import { describeSource, listSources } from './sources';

export type Log = Pick<Logger, 'debug' | 'info' | 'warn' | 'error'>;

export interface Service {
  handlers: Handlers<FleetCalls>;
  close(): Promise<void>;
}

/** The fleet's pages are loaded, and their port opened, only when the first link to them is asked for. */
export function openService(database: Database, pagesAt: Place): Service {
  let pages: Promise<Listener> | undefined;
  async function openPages(): Promise<Listener> {
    const fleet = fleetOver({ call: async (name, request) => (await handlers[name](request as never)) as never });
    try {
      return await (await import('./dashboard')).serveFleetPages(fleet, pagesAt);
    } catch (error) {
      pages = undefined;
      throw new Refusal('conflict', `cannot open the dashboard: ${(error as Error).message}`);
    }
  }

  const handlers: Handlers<FleetCalls> = {
    Ingest: async (request) => ({ accepted: await ingest(database, batchOf(request, unixNow()), unixNow()) }),
    Query: (request) => search(database, request),
    Search: (request) => search(database, request),
    Sources: async () => ({
      sources: (await listSources(database))
        .filter(({ events }) => events > 0n)
        .map((row) => ({ source: row.source, count: `${row.events}`, last_seen_unix_nano: `${row.last_event_ns}` })),
    }),
    Hosts: async () => ({
      data: jsonBytes((await listSources(database)).map((row) => describeSource(row, unixNow()))),
    }),
    Sessions: async (request) => ({ data: jsonBytes(await listSessions(database, request, unixNow())) }),
    FleetDashboard: async () => ({ data: jsonBytes((await (pages ??= openPages())).link({ seesAll: true })) }),
  };
  return { handlers, close: async () => (await pages?.catch(() => undefined))?.close() };
}

/** The methods of both services. `plain` is the caller of a connection without TLS; otherwise a call is held to its certificate. */
export function aggregatorMethods(
  { handlers }: Service,
  log: Log,
  plain?: Promise<Caller>,
): UntypedServiceImplementation {
  async function answer(name: keyof FleetCalls, request: unknown, certificate?: PeerCertificate): Promise<unknown> {
    if (plain) checkPlainCaller(await plain);
    else if (name === 'Ingest') checkSender(certificate, (request as IngestRequest).source);
    else checkReader(certificate);
    return handlers[name](request as never);
  }

  const method =
    (name: keyof FleetCalls): handleUnaryCall<unknown, unknown> =>
    (call, callback) => {
      answer(name, call.request, call.getAuthContext().sslPeerCertificate).then(
        (response) => callback(null, response),
        (error: NodeJS.ErrnoException) => {
          const cause = error.message || error.code;
          const refusal = error instanceof Refusal ? error : new Refusal('internal', `the store failed: ${cause}`);
          log.warn({ call: name, peer: call.getPeer() }, refusal.message);
          callback(statusOf(refusal));
        },
      );
    };
  return Object.fromEntries(Object.keys(handlers).map((name) => [name, method(name as keyof FleetCalls)]));
}
