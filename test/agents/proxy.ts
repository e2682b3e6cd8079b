import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Lab } from '../harness';
import type { Certificates } from './certificates';
import type { MockModel } from './mock-model';
import { listenInside } from './start-model';

/** A proxy in the lab that is itself reached over TLS. Every tunnel leads to `model`, and `tunnels` lists their targets. */
export async function startProxy(lab: Lab, { key, cert }: Certificates, model: () => MockModel) {
  const listener = await listenInside(lab);
  const url = `https://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  const tunnels: string[] = [];
  const server = createServer({ key, cert })
    .on('connect', (request: IncomingMessage, socket: Duplex) => {
      tunnels.push(request.url!);
      socket
        .on('error', () => undefined)
        .write('HTTP/1.1 200 Connection established\r\n\r\n', () => model().accept(socket));
    })
    .listen(listener);
  return { url, tunnels, close: () => void server.close() };
}
