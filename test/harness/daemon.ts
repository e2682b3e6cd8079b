/** The real daemon in a site, and a record of what it reports. */
import { spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { ofAllAgents } from '../../src/agents/catalog';
import { socketIn } from '../../src/control/address';
import { type Client, connect } from '../../src/control/client';
import type { Alert, StateChange } from '../../src/model/events';
import type { Backend } from '../../src/model/verdict';
import { backend } from './columns';
import { inSite, type Placement, type Site } from './site';
import { inGuest, until } from './until';

/** A signature that the shared daemon knows only from its config. */
export const CONFIGURED_SIGNATURE = 'housebot';

/** What an addon that was built with sanitizers needs. */
const SANITIZER_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => process.env.ASAN_OPTIONS && /^(LD_PRELOAD|ASAN_OPTIONS)$/.test(name)),
);

export interface DaemonOptions extends Pick<Placement, 'env' | 'wrap'> {
  /** Replaces keys of the config file. */
  config?: Record<string, unknown>;
  /** The backend that `auto` must choose, if not the usual one. */
  expected?: Backend;
}

export interface Daemon {
  pid: number;
  client: Client;
  /** Everything reported since this test file connected. */
  alerts: Alert[];
  states: StateChange[];
  log(): string;
  /** Disconnects, signals the daemon and waits until it has gone. */
  stop(signal?: NodeJS.Signals): Promise<void>;
  disconnect(): void;
}

/** Outside the guest, a daemon could otherwise enrol and kill the real agents of whoever runs the tests. */
export function assertScoped(site: Site, config: Record<string, unknown>, env: Record<string, string> = {}): void {
  const scope = env.AGENTKNOX_SCOPE ?? config.scope;
  if (typeof scope !== 'string' || !join(scope, '/').startsWith(`${site.cgroup}/`)) {
    throw new Error(`refusing to start a daemon on the host that is not scoped to a cgroup in ${site.cgroup}`);
  }
}

/** A zombie counts as gone. */
export function isRunning(pid: number): boolean {
  try {
    return !/\) [ZX] /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

const pidFile = (site: Site): string => join(site.dir, 'daemon.pid');
const logFile = (site: Site): string => join(site.dir, 'daemon.log');

export function hasDaemon(site: Site): boolean {
  return fs.existsSync(pidFile(site)) && isRunning(Number(fs.readFileSync(pidFile(site), 'utf8')));
}

export function spawnDaemon(site: Site, options: DaemonOptions): void {
  const config = {
    scope: join(site.cgroup, 'scope'),
    stateDir: join(site.dir, 'state'),
    policyDir: join(site.dir, 'policies'),
    agentSignatures: [...ofAllAgents(({ command }) => [command]), CONFIGURED_SIGNATURE],
    // On a loaded machine, resolving can outlast the default.
    captureHoldMs: 30_000,
    ...options.config,
  };
  if (!inGuest) assertScoped(site, config, options.env);
  const configFile = join(site.dir, 'agentknox.yaml');
  fs.writeFileSync(configFile, JSON.stringify(config));

  const argv = ['agentknox', '--config', configFile];
  const given = { ...SANITIZER_ENV, ...options.env };
  const { file, args, env } = inSite(site, argv, { env: given, wrap: options.wrap, uid: 0, cgroup: 'service' });
  const log = fs.openSync(logFile(site), 'a');
  const child = spawn(file, args, { env, stdio: ['ignore', log, log] });
  child.unref();
  fs.closeSync(log);
  fs.writeFileSync(pidFile(site), String(child.pid));
}

/** Waits until the site's daemon answers, and starts recording. */
export async function connectDaemon(site: Site, expected: string = backend): Promise<Daemon> {
  const pid = Number(fs.readFileSync(pidFile(site), 'utf8'));
  const log = (): string => fs.readFileSync(logFile(site), 'utf8');
  const socket = socketIn(join(site.dir, 'state'));
  const client = await until(
    () => `the daemon to answer:\n${log()}`,
    async () => {
      if (!isRunning(pid)) throw new Error(`the daemon exited:\n${log()}`);
      // Polling hard would take the guest's one processor from the daemon.
      if (inGuest) await pause(500);
      if (!fs.existsSync(socket)) return undefined;
      // A channel that has failed once backs off for a second, so each try takes a new one.
      const candidate = connect(`unix:${socket}`);
      return candidate.health().then(
        () => candidate,
        () => candidate.close(),
      );
    },
  );

  const alerts: Alert[] = [];
  const states: StateChange[] = [];
  const recording = new AbortController();
  const record = async (): Promise<void> => {
    for await (const { kind, json } of client!.stream(['alert', 'state'], recording.signal)) {
      (kind === 'alert' ? alerts : states).push(JSON.parse(json));
    }
  };
  // The stream breaks when a test kills the daemon.
  record().catch(() => undefined);
  const disconnect = (): void => {
    recording.abort();
    client!.close();
  };

  // This call follows the stream's on one connection, so the recording has begun when it returns.
  const status = await client!.status();
  if (status.backend !== expected) {
    disconnect();
    throw new Error(`expected the ${expected} backend, got ${status.backend}: ${status.canary.detail}`);
  }
  return {
    pid,
    client: client!,
    alerts,
    states,
    log,
    disconnect,
    async stop(signal = 'SIGTERM') {
      disconnect();
      process.kill(pid, signal);
      await until('the daemon to exit', () => !isRunning(pid));
    },
  };
}
