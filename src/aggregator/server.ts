import type { AddressInfo, Socket } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { ReflectionService } from '@grpc/reflection';
import { HealthImplementation, protoPath as healthProto } from 'grpc-health-check';
import { OVERSEERS, plainTcpCaller } from '../control/access';
import { formatHostPort, type HostPort } from '../control/address';
import { trackConnections } from '../control/connections';
import { loadFleetProtocol } from '../control/fleet-protocol';
import { listenTcp } from '../control/listeners';
import type { Place } from '../control/web/listener';
import { unixNow } from '../model/unix-time';
import type { Database } from './database';
import { prune, trim } from './retention';
import { aggregatorMethods, type Log, openService } from './service';

const PRUNE_MS = 3_600_000;
const TRIM_MS = 1000;
const PROBE_MS = 1000;
/** How long calls in flight get to finish when the server closes. */
const GRACE_MS = 5000;
const OPTIONS = {
  'grpc.enable_channelz': 0,
  'grpc.max_concurrent_streams': 16,
  'grpc.max_receive_message_length': 16 * 1024 * 1024,
  // Drops the connection of a host that has vanished.
  'grpc.keepalive_time_ms': 120_000,
};

export interface AggregatorOptions {
  /** Migrated already. It stays the caller's to close. */
  database: Database;
  listen: HostPort;
  /** For mutual TLS. */
  tls?: ServerCredentials;
  /** Where the fleet's pages are served. The default is loopback. */
  pagesAt?: Place;
  /** Zero keeps everything. */
  retentionNs: bigint;
  /** Absent or zero for no bound. */
  limitBytes?: bigint;
  log: Log;
}

export interface Aggregator {
  /** With the port that was bound. */
  address: string;
  close(): Promise<void>;
}

/** Runs `step`, which must not reject, now and after each pause, until the signal. */
async function repeat(pauseMs: number, signal: AbortSignal, step: () => Promise<void>): Promise<void> {
  while (!signal.aborted) {
    await step();
    await pause(pauseMs, undefined, { signal }).catch(() => undefined);
  }
}

export async function startAggregator(options: AggregatorOptions): Promise<Aggregator> {
  const { database, listen, tls, retentionNs, limitBytes = 0n, log } = options;
  const { definition, services } = loadFleetProtocol(healthProto);
  const health = new HealthImplementation({ '': 'SERVING' });
  const reflection = new ReflectionService(definition);
  const connections = trackConnections();
  const onError = (error: Error): void => log.error({ error: error.message }, 'cannot accept a connection');
  const service = openService(database, { ...options.pagesAt, onError });

  function serve(socket: Socket): void {
    const server = new Server(OPTIONS);
    const methods = aggregatorMethods(service, log, tls ? undefined : plainTcpCaller(socket, OVERSEERS));
    for (const each of services) server.addService(each, methods);
    for (const shared of [health, reflection]) shared.addToServer(server);
    connections.hold(socket, server, tls ?? ServerCredentials.createInsecure());
  }

  const listener = await listenTcp(formatHostPort(listen), serve, 'Name another with --listen');
  listener.on('error', onError);
  const { address: host, port } = listener.address() as AddressInfo;

  const closing = new AbortController();
  async function probe(): Promise<void> {
    const answers = await database.all('SELECT version FROM schema_version').catch(() => undefined);
    health.setStatus('', answers ? 'SERVING' : 'NOT_SERVING');
  }
  async function removeOld(): Promise<void> {
    await prune(database, unixNow() - retentionNs, closing.signal).then(
      (events) => log[events > 0 ? 'info' : 'debug']({ events }, 'pruned'),
      (error: Error) => log.error({ error: error.message }, 'cannot prune; trying again in an hour'),
    );
  }
  let trimFault: string | undefined;
  async function removeExcess(): Promise<void> {
    try {
      const events = await trim(database, limitBytes, closing.signal);
      if (events > 0) log.warn({ events }, 'the store is full, so events were removed early. See --retention-mib');
      trimFault = undefined;
    } catch (error) {
      const { message } = error as Error;
      if (message !== trimFault) log.error({ error: message }, 'cannot keep the store within its size');
      trimFault = message;
    }
  }
  const chores = [repeat(PROBE_MS, closing.signal, probe)];
  if (limitBytes > 0n) chores.push(repeat(TRIM_MS, closing.signal, removeExcess));
  if (retentionNs > 0n) chores.push(repeat(PRUNE_MS, closing.signal, removeOld));

  return {
    address: formatHostPort({ host, port }),
    async close() {
      closing.abort();
      const finished = new Promise((resolve) => listener.close(resolve));
      connections.drain(GRACE_MS);
      await Promise.race([
        Promise.all([finished, service.close(), ...chores]),
        pause(GRACE_MS, undefined, { ref: false }),
      ]);
    },
  };
}
