/** Talks to an aggregator, as a host or as a reader. */
import { readFileSync } from 'node:fs';
import {
  type ChannelCredentials,
  Client,
  type ClientUnaryCall,
  credentials,
  type ServiceError,
  status,
} from '@grpc/grpc-js';
import type { ServiceDefinition } from '@grpc/proto-loader';
import type { Fleet, FleetSession, FleetSource, Uplink } from '../model/fleet';
import { timeOf } from '../model/unix-time';
import { formatHostPort, parseHostPort } from './address';
import { CHANNEL_OPTIONS, ControlError, transportFault } from './client';
import { type FleetCalls, loadFleetProtocol } from './fleet-protocol';
import { jsonBytes } from './protocol';

const DEADLINE_MS = 10_000;
/** A name with several addresses spreads its calls over those that answer. */
const OPTIONS = { ...CHANNEL_OPTIONS, 'grpc.service_config': '{"loadBalancingConfig":[{"round_robin":{}}]}' };

export interface TlsFiles {
  ca: string;
  cert: string;
  key: string;
}

export interface AggregatorLink {
  /** Rejects with a `ControlError`, or with what kept the TLS files from being read. */
  call<Name extends keyof FleetCalls>(
    name: Name,
    request: Partial<FleetCalls[Name]['request']>,
  ): Promise<FleetCalls[Name]['response']>;
  /** Fails the calls in flight, and any later one. */
  close(): void;
}

export function clientTls({ ca, cert, key }: TlsFiles): ChannelCredentials {
  return credentials.createSsl(readFileSync(ca), readFileSync(key), readFileSync(cert));
}

function explain({ code, details }: ServiceError, address: string): ControlError {
  const aggregator = `the aggregator at ${address}`;
  if (code === status.DEADLINE_EXCEEDED) return new ControlError(code, `${aggregator} did not answer in time`);
  if (code === status.UNIMPLEMENTED) return new ControlError(code, `${address} is not an aggregator of this version`);
  if (code !== status.UNAVAILABLE && code !== status.CANCELLED) return new ControlError(code, details);
  return new ControlError(status.UNAVAILABLE, `cannot reach ${aggregator}: ${transportFault(details)}`);
}

/** After a call that got no answer, the next one looks the name up, reads the TLS files and connects anew. */
export function linkTo(address: string, tls?: TlsFiles): AggregatorLink {
  const parsed = parseHostPort(address);
  if (!parsed) throw new Error(`"${address}" is not the address of an aggregator. Use host:port`);
  const target = `dns:${formatHostPort({ ...parsed, host: parsed.host || '127.0.0.1' })}`;
  const methods = Object.assign({}, ...loadFleetProtocol().services) as Record<
    keyof FleetCalls,
    ServiceDefinition[string]
  >;
  const inFlight = new Set<ClientUnaryCall>();
  let current: Client | undefined;
  let closed = false;

  function drop(channel?: Client): void {
    channel?.close();
    if (channel === current) current = undefined;
  }

  return {
    call: (name, request) =>
      new Promise((resolve, reject) => {
        if (closed) throw new ControlError(status.CANCELLED, `the link to ${address} is closed`);
        const channel = (current ??= new Client(target, tls ? clientTls(tls) : credentials.createInsecure(), OPTIONS));
        const { path, requestSerialize: encode, responseDeserialize: decode } = methods[name];
        const options = { deadline: Date.now() + DEADLINE_MS };
        const call = channel.makeUnaryRequest(path, encode, decode, request, options, (error, response) => {
          inFlight.delete(call);
          if (!error) return resolve(response as never);
          if (error.code === status.UNAVAILABLE || error.code === status.DEADLINE_EXCEEDED) drop(channel);
          reject(explain(error, address));
        });
        inFlight.add(call);
      }),
    close() {
      closed = true;
      for (const call of inFlight) call.cancel();
      drop(current);
    },
  };
}

export function uplinkOver(link: AggregatorLink, source: string): Uplink {
  return {
    async ship({ logId, events, gaps }) {
      await link.call('Ingest', {
        source,
        log_id: logId,
        events: events.map(({ kind, timeNs, json }) => ({
          kind,
          time_unix_nano: `${timeNs}`,
          data: Buffer.from(json),
        })),
        numbers: events.map(({ number }) => `${number}`),
        gaps: gaps.map(({ first, last }) => ({ first: `${first}`, last: `${last}` })),
      });
    },
    beat: async (heartbeat) => void (await link.call('Ingest', { source, heartbeat: jsonBytes(heartbeat) })),
    close: () => link.close(),
  };
}

export function fleetOver(link: Pick<AggregatorLink, 'call'>): Fleet {
  return {
    sources: async () => JSON.parse((await link.call('Hosts', {})).data.toString()) as FleetSource[],
    sessions: async (filter = {}) =>
      JSON.parse((await link.call('Sessions', filter)).data.toString()) as FleetSession[],
    async query({ since = 0n, until = 0n, ...filter }) {
      const request = { ...filter, since_unix_nano: `${since}`, until_unix_nano: `${until}` };
      const { records, next_page } = await link.call('Search', request);
      return {
        records: records.map(({ source, kind, time_unix_nano, data }) => {
          return { source, kind, time: timeOf(BigInt(time_unix_nano)), json: data.toString() };
        }),
        next: next_page || undefined,
      };
    },
  };
}
