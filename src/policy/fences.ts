/** Built-in rules that keep sessions away from the guard's own TCP ports, where a server cannot tell who calls. */
import { isIPv4 } from 'node:net';
import type { Rule } from '../model/rule';

const LOOPBACK = ['127.0.0.0/8', '::1/128'];
const OWN_PORTS = 'A session cannot read its guard\'s records. "akctl mcp" tells it about itself.';

export interface FencedPorts {
  dashboard?: number;
  loopback: number[];
  /** Ports that are also open on `addresses`, this host's own. */
  external: number[];
  addresses: string[];
}

function fence(name: string, reason: string, cidr: string[], port: number[]): Rule[] {
  if (cidr.length === 0 || port.length === 0) return [];
  const rule = { name, policy: 'built-in', origin: 'built-in', effect: 'Block', fence: true } as const;
  return [{ ...rule, reason, selector: { agents: ['*'] }, system: { op: ['connect'], cidr, port } }];
}

/** They must come first: the kernel looks for fences among the first `FENCE_SLOTS` rules. */
export function fenceRules({ dashboard, loopback, external, addresses }: FencedPorts): Rule[] {
  const own = addresses.map((address) => `${address}/${isIPv4(address) ? 32 : 128}`);
  return [
    ...fence(
      'protect-dashboard',
      "A session cannot use its guard's dashboard.",
      LOOPBACK,
      dashboard ? [dashboard] : [],
    ),
    ...fence('protect-own-ports', OWN_PORTS, LOOPBACK, loopback),
    ...fence('protect-own-external-ports', OWN_PORTS, own, external),
  ];
}
