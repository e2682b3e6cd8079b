import type { DbEngine } from '../../model/attachment';
import type { DbQuery } from '../../model/events';

/** A query, as far as the bytes tell. */
export type Statement = Omit<DbQuery, 'engine' | 'endpoint'>;

const ENDPOINTS: [DbEngine, RegExp][] = [
  ['postgres', /:5432$|^(unix:|\/).*pgsql/i],
  ['mysql', /:3306$|^(unix:|\/).*mysql/i],
  ['mongodb', /:2701[789]$|^(unix:|\/).*mongo/i],
];

/** The database that listens on this port or socket by convention. */
export function engineAt(endpoint: string): DbEngine | undefined {
  return ENDPOINTS.find(([, pattern]) => pattern.test(endpoint))?.[0];
}

/** Whether a client has gone over to TLS, after which its queries cannot be read. */
export function startsTls([type, major]: Buffer): boolean {
  return type === 0x16 && major === 3;
}
