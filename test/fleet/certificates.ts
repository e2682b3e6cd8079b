import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { TlsFiles } from '../../src/control/fleet-client';

export const AGGREGATOR_NAME = 'aggregator.test';

/** Makes a throwaway authority in `dir`, as docs/reference/fleet.md does. It issues a certificate for each subject asked of it. */
export function authorityIn(dir: string): { server: TlsFiles; issue(subject: string): TlsFiles } {
  const ca = join(dir, 'ca.pem');
  let count = 0;
  function request(name: string, subject: string, options: string[]): TlsFiles {
    const [cert, key] = [join(dir, `${name}.pem`), join(dir, `${name}.key`)];
    const made = 'req -x509 -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc'.split(' ');
    execFileSync('openssl', [...made, '-subj', subject, '-keyout', key, '-out', cert, ...options], { stdio: 'pipe' });
    return { ca, cert, key };
  }
  const root = request('ca', '/CN=test-ca', []);
  const leaf = (subject: string, ...extensions: string[]): TlsFiles =>
    request(`leaf-${count++}`, subject, [
      ...['-CA', ca, '-CAkey', root.key],
      ...['basicConstraints=CA:FALSE', ...extensions].flatMap((extension) => ['-addext', extension]),
    ]);
  return {
    server: leaf(
      '/CN=aggregator',
      'extendedKeyUsage=serverAuth',
      `subjectAltName=DNS:${AGGREGATOR_NAME},DNS:localhost`,
    ),
    issue: (subject) => leaf(subject, 'extendedKeyUsage=clientAuth'),
  };
}
