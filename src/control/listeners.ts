/** Opens the server's two sockets, with a clear message for each way that can fail. */
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { lstatSync, mkdirSync, readFileSync, unlinkSync } from 'node:fs';
import { connect, createServer, type ListenOptions, type Server, type Socket } from 'node:net';
import { dirname } from 'node:path';
import { createSecureContext } from 'node:tls';
import { ServerCredentials } from '@grpc/grpc-js';
import { checkSocketPath, parseHostPort } from './address';
import type { ListenerSettings } from './listener-settings';

type OnConnection = (socket: Socket) => void;

async function listen(options: ListenOptions, name: string, onConnection: OnConnection, ifTaken = ''): Promise<Server> {
  const server = createServer({ noDelay: true }, onConnection);
  try {
    await once(server.listen(options), 'listening');
    return server;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const taken = `the address is in use. ${ifTaken}`;
    throw new Error(`cannot listen on ${name}: ${code === 'EADDRINUSE' && !options.path ? taken : message}`, {
      cause: error,
    });
  }
}

async function removeIfStale(path: string): Promise<void> {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return;
  if (!stats.isSocket()) throw new Error(`cannot listen on ${path}: it exists and is not a socket. Move it away`);
  const probe = connect(path);
  const stale = await once(probe, 'connect').then(
    () => false,
    (error: NodeJS.ErrnoException) => error.code === 'ECONNREFUSED',
  );
  probe.destroy();
  if (!stale) throw new Error(`another daemon is listening on ${path}. Stop it, or use another state directory`);
  unlinkSync(path);
}

/** Anyone may connect: what a caller may do follows from its credentials. */
export async function listenUnix(path: string, onConnection: OnConnection): Promise<Server> {
  checkSocketPath(path);
  mkdirSync(dirname(path), { recursive: true, mode: 0o755 });
  await removeIfStale(path);
  return listen({ path, readableAll: true, writableAll: true }, path, onConnection);
}

/** `ifTaken` is the advice for an address that is in use. */
export function listenTcp(address: string, onConnection: OnConnection, ifTaken: string): Promise<Server> {
  const parsed = parseHostPort(address);
  if (!parsed) throw new Error(`cannot listen on ${address}: expected host:port`);
  return listen({ host: parsed.host || undefined, port: parsed.port }, address, onConnection, ifTaken);
}

/** Undefined unless the settings ask for mutual TLS. Throws if the files cannot be used. */
export function mutualTls({
  tlsCertFile,
  tlsKeyFile,
  tlsClientCAFile,
}: Partial<ListenerSettings>): ServerCredentials | undefined {
  if (!tlsCertFile || !tlsKeyFile || !tlsClientCAFile) return undefined;
  try {
    const [cert, key, ca] = [readFileSync(tlsCertFile), readFileSync(tlsKeyFile), readFileSync(tlsClientCAFile)];
    // Both throw now for a file that would otherwise fail each connection in silence.
    createSecureContext({ cert, key });
    new X509Certificate(ca);
    return ServerCredentials.createSsl(ca, [{ cert_chain: cert, private_key: key }], true);
  } catch (error) {
    const files = [tlsCertFile, tlsKeyFile, tlsClientCAFile].join(', ');
    throw new Error(`cannot set up mutual TLS from ${files}: ${(error as Error).message}`, { cause: error });
  }
}
