import type { AddressInfo, Server as Listener, Socket } from 'node:net';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { ReflectionService } from '@grpc/reflection';
import { HealthImplementation, protoPath as healthProto } from 'grpc-health-check';
import { type Caller, OVERSEERS, tcpCaller, unixCaller } from './access';
import { formatHostPort, socketFor } from './address';
import { trackConnections } from './connections';
import { controlMethods } from './control-service';
import { createExportService } from './export-service';
import { historyMethods } from './history-service';
import { checkListenerSettings, type ListenerSettings } from './listener-settings';
import { listenTcp, listenUnix, mutualTls } from './listeners';
import { loadProtocol } from './protocol';
import type { Services } from './services';
import { workerMethods } from './worker-service';
import { dashboardOnDemand } from './web';

/** Per user. Each `agentknox run` holds one, so this is well above the limit on sessions. */
const CONNECTION_LIMIT = 2048;
/** How long calls in flight get to finish when the server closes. */
const GRACE_MS = 1000;
const IF_TAKEN = 'Stop the daemon that has it, or set grpcAddr to another port or to off';
const OPTIONS = {
  'grpc.enable_channelz': 0,
  'grpc.max_concurrent_streams': 128,
  'grpc.max_receive_message_length': 64 * 1024,
};

export interface ControlServerOptions extends Services {
  settings: ListenerSettings;
  /** Its members see every session. */
  group?: string;
}

export interface ControlServer {
  /** With the port that was bound. Absent if TCP is off. */
  tcpAddress?: string;
  /** Ends the streams, lets other calls finish for a moment, and removes the socket. */
  close(): Promise<void>;
}

/** Serves both services, health and reflection on the unix socket and on TCP. If it throws, nothing is left open. */
export async function startControlServer(options: ControlServerOptions): Promise<ControlServer> {
  const { ports, hub, log, settings, group = OVERSEERS } = options;
  const fault = checkListenerSettings(settings);
  if (fault) throw new Error(`${fault.key}: ${fault.message}`);
  const tls = mutualTls(settings);
  const plain = ServerCredentials.createInsecure();
  const protocol = loadProtocol(healthProto);
  const shared = [new HealthImplementation({ '': 'SERVING' }), new ReflectionService(protocol.definition)];
  const exported = createExportService(ports, hub);
  const dashboard = dashboardOnDemand(options);
  const connections = trackConnections();
  const callers = new Map<Socket, Caller>();
  const listeners: Listener[] = [];

  function admit(socket: Socket, caller: Caller): Caller {
    if (socket.destroyed) return caller;
    callers.set(
      socket.once('close', () => callers.delete(socket)),
      caller,
    );
    const held = [...callers.values()].filter((other) => other.uid === caller.uid);
    if (caller.uid !== 0 && held.length > CONNECTION_LIMIT) socket.destroy();
    return caller;
  }

  function serve(socket: Socket, credentials: ServerCredentials, identified: Promise<Caller>): void {
    const caller = identified.then(
      (known) => admit(socket, known),
      (error: Error) => {
        log.warn({ error: error.message }, 'cannot tell who a caller is; it sees no session');
        return { seesAll: false };
      },
    );
    const server = new Server(OPTIONS);
    server.addService(protocol.exportService, exported.methods(caller));
    server.addService(protocol.controlService, controlMethods(options, caller, dashboard));
    server.addService(protocol.historyService, historyMethods(options, caller));
    for (const service of shared) service.addToServer(server);
    connections.hold(socket, server, credentials);
  }

  function serveWorker(socket: Socket): void {
    const server = new Server(OPTIONS);
    server.addService(protocol.workerService, workerMethods(ports, socket));
    connections.hold(socket, server, plain);
    // Under no user, so that a session cannot use up its user's connections.
    admit(socket, { seesAll: false });
  }

  function serveReadonly(socket: Socket): void {
    const identified = unixCaller(socket, ports, group);
    serve(
      socket,
      plain,
      identified.then((caller) => ({ ...caller, readonly: true })),
    );
  }

  function serveTcp(socket: Socket): void {
    serve(socket, tls ?? plain, tcpCaller(socket, ports, group, tls !== undefined));
  }

  async function close(): Promise<void> {
    const closed = listeners.splice(0).map((listener) => new Promise((resolve) => listener.close(resolve)));
    exported.endStreams();
    connections.drain(GRACE_MS);
    await Promise.all([...closed, dashboard.close()]);
  }

  try {
    listeners.push(
      await listenUnix(settings.socketPath, (socket) => serve(socket, plain, unixCaller(socket, ports, group))),
    );
    if (settings.grpcAddr) listeners.push(await listenTcp(settings.grpcAddr, serveTcp, IF_TAKEN));
    listeners.push(await listenUnix(socketFor(settings.socketPath, 'readonly'), serveReadonly));
    listeners.push(await listenUnix(socketFor(settings.socketPath, 'worker'), serveWorker));
  } catch (error) {
    await close();
    throw error;
  }
  for (const listener of listeners) {
    listener.on('error', (error) => log.error({ error: error.message }, 'cannot accept a connection'));
  }
  const bound = settings.grpcAddr ? (listeners[1]?.address() as AddressInfo) : undefined;
  return { tcpAddress: bound && formatHostPort({ host: bound.address, port: bound.port }), close };
}
