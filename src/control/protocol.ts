/** The services in proto/, and their messages as the loader presents them. */
import { loadSync, type PackageDefinition, type ServiceDefinition } from '@grpc/proto-loader';
import { packagePath } from '../model/package-path';

export type * from './generated/rpc';
export type { Envelope as WireEnvelope } from './generated/rpc';

export interface Protocol {
  workerService: ServiceDefinition;
  historyService: ServiceDefinition;
  definition: PackageDefinition;
  exportService: ServiceDefinition;
  controlService: ServiceDefinition;
}

/** `extra` names further .proto files to put in `definition`. */
export function loadProtocol(...extra: string[]): Protocol {
  const files = ['export.proto', 'control.proto', 'history.proto', 'worker.proto'].map((name) =>
    packagePath('proto/agentknox/v1', name),
  );
  const definition = loadSync([...files, ...extra], { keepCase: true, longs: String, defaults: true });
  return {
    definition,
    workerService: definition['agentknox.v1.AgentKnoxWorker'] as ServiceDefinition,
    historyService: definition['agentknox.v1.AgentKnoxHistory'] as ServiceDefinition,
    exportService: definition['agentknox.v1.AgentKnoxExport'] as ServiceDefinition,
    controlService: definition['agentknox.v1.AgentKnoxControl'] as ServiceDefinition,
  };
}

export function jsonBytes(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}
