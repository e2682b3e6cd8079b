/** grpc-js does not tell a handler which socket a call came on, so each connection gets a server of its own. */
import type { Socket } from 'node:net';
import type { Server, ServerCredentials } from '@grpc/grpc-js';

export interface Connections {
  /** Serves the socket until it closes. */
  hold(socket: Socket, server: Server, credentials: ServerCredentials): void;
  /** Lets the calls in flight finish, and cuts off what is still open after `graceMs`. */
  drain(graceMs: number): void;
}

export function trackConnections(): Connections {
  const servers = new Map<Socket, Server>();
  return {
    hold(socket, server, credentials) {
      servers.set(socket, server);
      socket.on('error', () => socket.destroy());
      socket.once('close', () => {
        servers.delete(socket);
        server.forceShutdown();
      });
      server.createConnectionInjector(credentials).injectConnection(socket);
    },
    drain(graceMs) {
      for (const server of servers.values()) server.tryShutdown(() => undefined);
      setTimeout(() => servers.forEach((_, socket) => socket.destroy()), graceMs).unref();
    },
  };
}
