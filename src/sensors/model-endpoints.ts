import { isIP } from 'node:net';
import { ofAllAgents } from '../agents/catalog';
import type { Endpoint } from '../model/kernel';

const PROXY_VARIABLES = ['HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy', 'ALL_PROXY', 'all_proxy'];

/** The variables through which an agent is pointed at a model, or at a proxy on the way to one. */
export function endpointVariables(): string[] {
  return [...ofAllAgents(({ endpoints }) => endpoints), ...PROXY_VARIABLES];
}

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'ws:': 80, 'wss:': 443 };
const SOCKS_PORT = 1080;

function endpointsOf(value: string): Endpoint[] {
  // A proxy is often given as a bare `host:port`.
  const text = value.includes('://') ? value : `http://${value}`;
  if (!URL.canParse(text)) return [];
  const url = new URL(text);
  const host = url.hostname.toLowerCase().replace(/^\[|\]$|\.$/g, '');
  const port = Number(url.port) || (DEFAULT_PORTS[url.protocol] ?? SOCKS_PORT);
  // By name, localhost would spare every port on the machine.
  if (host === 'localhost') return ['127.0.0.1', '::1'].map((address) => ({ address, port }));
  if (isIP(host)) return [{ address: host, port }];
  return host ? [{ host }] : [];
}

/** The destinations that these variables name, each once. A URL's password and path are left behind. */
export function modelEndpoints(variables: Record<string, string>): Endpoint[] {
  const endpoints = endpointVariables().flatMap((name) => endpointsOf(variables[name]?.trim() ?? ''));
  return [...new Map(endpoints.map((endpoint) => [JSON.stringify(endpoint), endpoint])).values()];
}
