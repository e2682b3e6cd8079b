/** The server that a fleet's daemons forward to. */
import { readFileSync } from 'node:fs';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { Database } from '../aggregator/database';
import { defaultBound } from '../aggregator/retention';
import { migrate } from '../aggregator/schema';
import { startAggregator } from '../aggregator/server';
import { AGGREGATOR_PORT, formatHostPort, type HostPort, isLoopback, parseHostPort } from '../control/address';
import { mutualTls } from '../control/listeners';
import type { Place } from '../control/web/listener';
import { createLogger, type Logger } from '../daemon/logger';
import { stopSignal } from '../daemon/signals';
import { printable } from '../model/printable';
import { packageVersion } from '../model/version';
import { parseDuration } from '../policy/load/duration';
import { withLongFlags } from './go-flags';
import { surviveHangUp } from './hang-up';

const LEVELS = ['debug', 'info', 'warn', 'error'] as const;
const TLS_FLAGS = '--tls-cert, --tls-key and --tls-client-ca';

interface Flags {
  listen?: HostPort;
  uiListen?: HostPort;
  storage: 'sqlite' | 'bolt' | 'postgres';
  boltPath: string;
  postgresDsn?: string;
  retention: number;
  retentionMib?: bigint;
  tlsCert?: string;
  tlsKey?: string;
  tlsClientCa?: string;
  insecure?: boolean;
  logLevel: string;
}

function reading<T>(expected: string, read: (text: string) => T | undefined): (text: string) => T {
  return (text) => {
    const value = read(text.trim());
    if (value === undefined) throw new InvalidArgumentError(`Expected ${expected}.`);
    return value;
  };
}

/** Throws unless what other hosts can reach is protected, or is meant not to be. */
function listenAddress({ listen, tlsCert, tlsKey, tlsClientCa, insecure }: Flags): HostPort {
  const files = [tlsCert, tlsKey, tlsClientCa];
  if (files.some(Boolean) && !files.every(Boolean)) throw new Error(`mutual TLS needs all of ${TLS_FLAGS}`);
  if (tlsCert || insecure) return listen ?? { host: '', port: AGGREGATOR_PORT };
  if (!listen || isLoopback(listen.host)) return listen ?? { host: '127.0.0.1', port: AGGREGATOR_PORT };
  const risk = `other hosts could read and forge events through ${formatHostPort(listen)}`;
  throw new Error(`${risk}. Give ${TLS_FLAGS} for mutual TLS, or --insecure`);
}

/** Beyond loopback the pages are served over TLS, with the aggregator's certificate. */
function pagesPlace({ uiListen, tlsCert, tlsKey, insecure }: Flags): Place {
  if (!uiListen) return {};
  const place = { host: uiListen.host, ports: [uiListen.port] };
  if (isLoopback(uiListen.host)) return place;
  if (tlsCert && tlsKey) return { ...place, tls: { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) } };
  if (insecure) return place;
  const risk = `the dashboard's token would cross the network in the clear at ${formatHostPort(uiListen)}`;
  throw new Error(`${risk}. Give ${TLS_FLAGS}, or --insecure`);
}

/** Only the chosen store's library is loaded. */
async function openStore({ storage, boltPath, postgresDsn = '' }: Flags, log: Logger): Promise<Database> {
  const shared = storage === 'postgres';
  if (shared && !postgresDsn.trim()) throw new Error('--storage postgres needs --postgres-dsn');
  if (!shared && postgresDsn) log.warn({}, '--postgres-dsn has no effect without --storage postgres');
  try {
    const database = shared
      ? (await import('../aggregator/postgres')).openPostgres(postgresDsn)
      : (await import('../aggregator/sqlite')).openSqlite(boltPath);
    const versions = await migrate(database);
    if (versions.from < versions.to) log.info(versions, 'migrated the schema');
    return database;
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    throw new Error(`cannot open ${shared ? 'the PostgreSQL store' : boltPath}: ${message || code}`, { cause: error });
  }
}

/** `--retention 0` alone keeps everything. */
async function boundOf({ retention, retentionMib }: Flags, database: Database): Promise<bigint> {
  if (retentionMib !== undefined) return retentionMib << 20n;
  return retention === 0 ? 0n : defaultBound(database);
}

async function serve(flags: Flags): Promise<void> {
  const log = createLogger(LEVELS.find((level) => level === flags.logLevel.toLowerCase()) ?? 'info');
  const listen = listenAddress(flags);
  const tls = mutualTls({ tlsCertFile: flags.tlsCert, tlsKeyFile: flags.tlsKey, tlsClientCAFile: flags.tlsClientCa });
  const pagesAt = pagesPlace(flags);
  const database = await openStore(flags, log);
  const stop = stopSignal();
  const limits = { retentionNs: BigInt(flags.retention), limitBytes: await boundOf(flags, database) };
  const aggregator = await startAggregator({ database, listen, tls, pagesAt, ...limits, log });
  log.info(
    {
      listen: aggregator.address,
      storage: flags.storage,
      tls: tls !== undefined,
      retention_mib: Number(limits.limitBytes >> 20n),
    },
    'ready',
  );
  log.info({ signal: await stop }, 'stopping');
  await aggregator.close();
  await database.close();
}

function tell(message: string): void {
  process.stderr.write(`agentknox-aggregator: ${message.split('\n').map(printable).join('\n')}\n`);
}

surviveHangUp();
new Command('agentknox-aggregator')
  .description("Store the events of a fleet's AgentKnox daemons, and answer queries.")
  .version(packageVersion(), '--version')
  .option(
    '--listen <address>',
    `host:port (default: :${AGGREGATOR_PORT} with TLS or --insecure, otherwise 127.0.0.1:${AGGREGATOR_PORT})`,
    reading('host:port or :port', parseHostPort),
  )
  .option(
    '--ui-listen <address>',
    'host:port for the dashboard (default: a port on loopback)',
    reading('host:port or :port', parseHostPort),
  )
  .addOption(
    new Option('--storage <store>', 'bolt means sqlite').choices(['sqlite', 'bolt', 'postgres']).default('sqlite'),
  )
  .option('--bolt-path <file>', 'the SQLite file', '/var/lib/agentknox-aggregator/events.db')
  .addOption(new Option('--postgres-dsn <dsn>', 'a URL, or key=value pairs').env('AGENTKNOX_POSTGRESDSN'))
  .addOption(
    new Option('--retention <duration>', 'how long events are kept; 0 keeps everything')
      .argParser(reading('a duration such as 720h', parseDuration))
      .default(parseDuration('720h'), '720h'),
  )
  .option(
    '--retention-mib <n>',
    'the most that events may take; 0 for no bound (default: 10240)',
    reading('a whole number', (text) => (/^\d{1,12}$/.test(text) ? BigInt(text) : undefined)),
  )
  .option('--tls-cert <file>', "for mutual TLS: the aggregator's certificate")
  .option('--tls-key <file>', 'for mutual TLS: its key')
  .option('--tls-client-ca <file>', "for mutual TLS: the CA of hosts' and readers' certificates")
  .option('--insecure', 'serve other hosts without TLS')
  .option('--log-level <level>', LEVELS.join(', '), 'info')
  .configureOutput({ outputError: (text) => tell(text.replace(/^error: /, '').trimEnd()) })
  .action(serve)
  .parseAsync(withLongFlags(process.argv.slice(2)), { from: 'user' })
  .then(
    () => process.exit(0),
    (error: Error) => {
      tell(error.message);
      process.exit(1);
    },
  );
