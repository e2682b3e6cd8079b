/** Keeps a forwarder running for whatever aggregator the config file names at the moment. */
import { isDeepStrictEqual } from 'node:util';
import limit from 'p-limit';
import { isLoopback, parseHostPort } from '../control/address';
import { fleetOver, linkTo, type TlsFiles, uplinkOver } from '../control/fleet-client';
import type { ControlPorts, DaemonStatus } from '../control/ports';
import { type Forwarder, startForwarder } from '../export/forward/forwarder';
import type { Fleet } from '../model/fleet';
import { type Config, loadConfig } from './config';
import type { Fences } from './fences';
import { heartbeatOf } from './heartbeat';
import { fingerprint, watchPolicies } from '../reload/policy-watcher';
import type { Parts } from './parts';

export interface ForwardingParts extends Pick<Parts, 'config' | 'hub' | 'log'> {
  configFile?: string;
  fences: Pick<Fences, 'add'>;
  ports: Pick<ControlPorts, 'status' | 'sessions'>;
}

export interface Forwarding {
  /** Its `status` is the daemon's, with the forwarder's added. */
  ports: Required<Pick<ControlPorts, 'fleet' | 'status'>>;
  close(): Promise<void>;
}

interface Settings {
  address: string;
  source: string;
  kinds: string[];
  intervalMs: number;
  asHost?: TlsFiles;
  asReader?: TlsFiles;
}

function settingsOf(config: Config, source: string): Settings {
  const files = (cert?: string, key?: string, ca = config.aggregatorCAFile): TlsFiles | undefined =>
    ca && cert && key ? { ca, cert, key } : undefined;
  const asHost = files(config.aggregatorCertFile, config.aggregatorKeyFile);
  // With no reader's certificate, the aggregator's refusal says what is needed.
  const asReader = files(config.aggregatorReaderCertFile, config.aggregatorReaderKeyFile) ?? asHost;
  const { aggregatorAddr: address, forwardKinds: kinds, heartbeatInterval: intervalMs } = config;
  return { address, source, kinds, intervalMs, asHost, asReader };
}

export function startForwarding(parts: ForwardingParts): Forwarding {
  const { config, configFile, ports, hub, log } = parts;
  const inTurn = limit(1);
  let running: { settings: Settings; forwarder: Forwarder; fleet: Fleet; closeReader(): void } | undefined;

  function status(): DaemonStatus {
    const daemon = ports.status();
    if (!running) return daemon;
    const forwarding = { address: running.settings.address, error: running.forwarder.error() };
    return { ...daemon, losses: { forward: 0, ...daemon.losses }, forwarding };
  }

  function start(settings: Settings): void {
    const { address, source, kinds, intervalMs, asHost, asReader } = settings;
    if (!address) return;
    log.info({ aggregator: address, source, tls: asHost !== undefined }, 'forwarding');
    if (!asHost && !isLoopback(parseHostPort(address)?.host || 'localhost')) {
      log.warn({ aggregator: address }, 'events leave this host unencrypted. Set aggregatorCAFile and a certificate');
    }
    const forwarder = startForwarder({
      ...{ dir: config.walDir, kinds, log },
      uplink: uplinkOver(linkTo(address, asHost), source),
      heartbeat: () => {
        const daemon = ports.status();
        const losses = { forward: 0, ...daemon.losses, ...hub.losses() };
        return heartbeatOf({ ...daemon, losses, log_fault: hub.logFault() }, ports.sessions(), config, intervalMs);
      },
      onGap(records) {
        hub.lose('forward', records);
        log.warn({ records }, 'records left the log before they were forwarded');
      },
    });
    const reader = linkTo(address, asReader);
    running = { settings, forwarder, fleet: fleetOver(reader), closeReader: () => reader.close() };
  }

  async function stop(drain: boolean): Promise<void> {
    await running?.forwarder.close({ drain });
    running?.closeReader();
    running = undefined;
  }

  async function follow(): Promise<void> {
    const settings = settingsOf(loadConfig({ file: configFile }).config, config.nodeName);
    if (isDeepStrictEqual(settings, running?.settings)) return;
    if (running && !settings.address) log.info({}, 'forwarding is off');
    await parts.fences.add(settings.address);
    await stop(false);
    start(settings);
  }

  start(settingsOf(config, config.nodeName));
  // Empty at first, so that an edit made while the daemon started is not missed.
  let loaded = '';
  const watched = configFile ? [configFile] : [];
  const unwatch = watchPolicies(
    watched,
    () => loaded,
    () => {
      loaded = fingerprint(watched);
      inTurn(follow).catch((error: Error) => log.error({}, `${error.message}. Forwarding goes on as it was`));
    },
  );

  return {
    ports: { status, fleet: () => running?.fleet },
    close() {
      unwatch();
      hub.flush();
      return inTurn(() => stop(true));
    },
  };
}
