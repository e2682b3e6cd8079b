import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Certificates {
  /** The file that a client must trust. */
  authority: string;
  key: Buffer;
  cert: Buffer;
}

/** Makes a throwaway authority in `dir`, and a certificate for 127.0.0.1 and `hosts`. Codex refuses one that signs itself. */
export function issueCertificates(dir: string, hosts: string[] = []): Certificates {
  const issue = (name: string, options: string): void => {
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout ${name}.key`;
    const request = `req -x509 -days 1 -subj /CN=mock-${name} ${key} -out ${name}.pem ${options}`;
    execFileSync('openssl', request.split(' '), { cwd: dir, stdio: 'pipe' });
  };
  const names = ['IP:127.0.0.1', ...hosts.map((host) => `DNS:${host}`)];
  const server = [`subjectAltName=${names}`, 'basicConstraints=CA:FALSE', 'extendedKeyUsage=serverAuth'];
  issue('ca', '-addext keyUsage=keyCertSign');
  issue('server', `-CA ca.pem -CAkey ca.key -addext ${server.join(' -addext ')}`);
  const authority = join(dir, 'ca.pem');
  chmodSync(authority, 0o644);
  return { authority, key: readFileSync(join(dir, 'server.key')), cert: readFileSync(join(dir, 'server.pem')) };
}
