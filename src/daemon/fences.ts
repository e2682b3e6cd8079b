/** Finds the TCP ports on which a session could read the guard's records, and keeps them closed to sessions. */
import { networkInterfaces } from 'node:os';
import { AGGREGATOR_PORT, DASHBOARD_PORTS, DEFAULT_GRPC_ADDRESS, isLoopback, parseHostPort } from '../control/address';
import { orUndefined } from '../model/or-undefined';
import { fenceRules } from '../policy/fences';
import type { Generations } from '../reload/generations';
import { type Config, loadConfig } from './config';

/** Each resolves once the kernel refuses the port to every session. */
export interface Fences {
  dashboard(port: number): Promise<void>;
  /** For a `host:port` that is known only after the start. */
  add(address: string): Promise<void>;
}

const addressesIn = ({ grpcAddr, metricsAddr = '', aggregatorAddr }: Config): string[] => [
  grpcAddr,
  metricsAddr,
  aggregatorAddr,
];

/** A private daemon's session is no more welcome at the host daemon's ports. */
function hostDaemonAddresses(): string[] {
  const loaded = orUndefined(() => loadConfig({ search: ['/etc/agentknox'], env: {} }));
  // No daemon starts with a file that cannot be loaded.
  return loaded ? addressesIn(loaded.config) : [];
}

/** Call it before the first load of the policies. */
export function openFences(
  config: Config,
  role: 'host' | 'private',
  generations: Pick<Generations, 'extraBuiltins' | 'reload'>,
): Fences {
  const [loopback, external] = [new Set([AGGREGATOR_PORT, ...DASHBOARD_PORTS]), new Set<number>()];
  let addresses: string[] | undefined;
  let dashboard: number | undefined;

  function ownAddresses(): string[] {
    const interfaces = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
    return interfaces.map(({ address }) => address).filter((address) => !isLoopback(address));
  }

  /** Returns whether the port is new. Another host's is passed over. */
  function note(address: string): boolean {
    const { host = '', port = 0 } = parseHostPort(address) ?? {};
    if (port === 0) return false;
    const before = loopback.size + external.size;
    const everywhere = ['', '0.0.0.0', '::'].includes(host);
    if (everywhere || isLoopback(host)) loopback.add(port);
    if (!isLoopback(host) && ((addresses ??= ownAddresses()).includes(host) || everywhere)) external.add(port);
    return loopback.size + external.size > before;
  }

  function build(): void {
    const ports = { dashboard, loopback: [...loopback], external: [...external], addresses: addresses ?? [] };
    generations.extraBuiltins = fenceRules(ports);
  }

  async function enforce(): Promise<void> {
    build();
    await generations.reload();
  }

  [DEFAULT_GRPC_ADDRESS, ...(role === 'host' ? addressesIn(config) : hostDaemonAddresses())].forEach(note);
  build();
  return {
    dashboard(port) {
      dashboard = port;
      return enforce();
    },
    add: (address) => (note(address) ? enforce() : Promise.resolve()),
  };
}
