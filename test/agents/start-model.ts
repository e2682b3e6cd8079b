import * as fs from 'node:fs';
import type { Server } from 'node:net';
import { join } from 'node:path';
import type { Lab } from '../harness';
import { issueCertificates } from './certificates';
import { MockModel, type Step } from './mock-model';
import { openInside, serveNames } from './vendor-hosts';

/** A socket that listens in the lab. */
export function listenInside(lab: Lab, port = 0, address = '127.0.0.1'): Promise<Server> {
  return openInside(lab, `net.createServer().listen(${port}, '${address}', hand)`);
}

/**
 * Starts the mock in the lab. `authority` is the file that a client must trust. With `hosts`, it answers on port 443
 * under those names, so only one such mock can be open at a time.
 */
export async function startModel(
  lab: Lab,
  script: Step[],
  hosts: string[] = [],
): Promise<{ model: MockModel; authority: string }> {
  const dir = fs.mkdtempSync(join(lab.site.dir, 'tls-'));
  fs.chmodSync(dir, 0o755);
  const certificates = issueCertificates(dir, hosts);
  const names = hosts.length > 0 ? await serveNames(lab, hosts) : undefined;
  const listener = await (names ? listenInside(lab, 443, '0.0.0.0') : listenInside(lab));
  const model = new MockModel(listener, certificates, script, () => names?.close());
  return { model, authority: certificates.authority };
}
