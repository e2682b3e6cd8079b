import ipaddr from 'ipaddr.js';
import { addressBytes } from '../../model/address';
import { matchGlob } from '../../model/glob';
import type { Operation } from '../../model/operation';
import type { Rule } from '../../model/rule';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** Whether the rule's `cidr`, `port`, `fqdn` and `host` hold. */
export function matchesDestination(rule: Rule, { action, address, port, hosts = [] }: Operation): boolean {
  const { cidr, port: ports, fqdn, host } = rule.system ?? {};
  if (ports && (port === undefined || !ports.includes(port))) return false;
  if (cidr) {
    if (address === undefined) return false;
    const judged = action === 'listen' ? parsed(address) : destinationOf(parsed(address));
    if (!cidr.some((range) => inRange(judged, range))) return false;
  }
  const patterns = fqdn?.map((domain) => `{,*.}${domain}`) ?? host;
  if (!patterns) return true;
  return hosts
    .filter(({ trusted }) => trusted || rule.effect !== 'Allow')
    .some(({ name }) => patterns.some((pattern) => matchGlob(canonicalHost(pattern), canonicalHost(name), 'argument')));
}

function canonicalHost(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).replace(/\.$/, '');
}

function inRange(address: Address, cidr: string): boolean {
  const [network, length] = ipaddr.parseCIDR(cidr);
  return address.kind() === network.kind() && address.match(network, length);
}

function parsed(text: string): Address {
  const six = new ipaddr.IPv6([...addressBytes(text)]);
  return six.isIPv4MappedAddress() ? six.toIPv4Address() : six;
}

/** Where a connection to this address really goes. */
function destinationOf(address: Address): Address {
  if (address.toByteArray().some((byte) => byte !== 0)) return address;
  return ipaddr.parse(address.kind() === 'ipv4' ? '127.0.0.1' : '::1');
}
