/** The aggregator's services, and their messages as the loader presents them. Every int64 is decimal text. */
import { loadSync, type PackageDefinition, type ServiceDefinition } from '@grpc/proto-loader';
import { packagePath } from '../model/package-path';
import type * as rpc from './generated/rpc';

export type { IngestRequest, Record as WireRecord, SearchRequest } from './generated/rpc';
export type FleetCalls = rpc.AggregatorCalls & rpc.FleetCalls;
export type ReadCalls = Omit<FleetCalls, 'Ingest'>;

/** `extra` names further .proto files to put in `definition`. */
export function loadFleetProtocol(...extra: string[]): {
  definition: PackageDefinition;
  services: ServiceDefinition[];
} {
  const files = [packagePath('proto/agentknox/v1/aggregator.proto'), ...extra];
  const definition = loadSync(files, { keepCase: true, longs: String, defaults: true });
  const names = ['agentknox.v1.AgentKnoxAggregator', 'agentknox.v1.AgentKnoxFleet'];
  return { definition, services: names.map((name) => definition[name] as ServiceDefinition) };
}
