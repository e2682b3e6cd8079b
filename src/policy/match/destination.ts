import ipaddr from 'ipaddr.js';
import { addressBytes } from '../../model/address';
import { matchGlob } from '../../model/glob';
import type { Operation } from '../../model/operation';
import type { Rule } from '../../model/rule';

/** Whether the rule's `cidr`, `port` and `fqdn` hold. */
export function matchesDestination(rule: Rule, { address, port, hosts = [] }: Operation): boolean {
  const { cidr, port: ports, fqdn } = rule.system ?? {};
  if (ports && (port === undefined || !ports.includes(port))) return false;
  if (cidr && (address === undefined || !cidr.some((range) => inRange(address, range)))) return false;
  if (!fqdn) return true;
  return hosts
    .filter((host) => host.trusted || rule.effect !== 'Allow')
    .some((host) =>
      fqdn.some((domain) => matchGlob(`{,*.}${canonicalHost(domain)}`, canonicalHost(host.name), 'argument')),
    );
}

function canonicalHost(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).replace(/\.$/, '');
}

function inRange(text: string, cidr: string): boolean {
  const address = destinationOf(text);
  const [network, length] = ipaddr.parseCIDR(cidr);
  return address.kind() === network.kind() && address.match(network, length);
}

/** Where a connection to this address really goes. */
function destinationOf(text: string): ipaddr.IPv4 | ipaddr.IPv6 {
  const six = new ipaddr.IPv6([...addressBytes(text)]);
  const address = six.isIPv4MappedAddress() ? six.toIPv4Address() : six;
  if (address.toByteArray().some((byte) => byte !== 0)) return address;
  return ipaddr.parse(address.kind() === 'ipv4' ? '127.0.0.1' : '::1');
}
