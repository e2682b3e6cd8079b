/** Where host names come from. Addresses are spelt as `addressText` spells them, and names in lower case. */
import { isIP } from 'node:net';
import { decode } from 'dns-packet';
import { addressBytes, addressText } from '../model/address';
import { orUndefined } from '../model/or-undefined';

export interface DnsAnswer {
  qname: string;
  answers: { ip: string; ttl: number }[];
}

/** The server that libc asks when resolv.conf names none. */
const DEFAULT_RESOLVER = '127.0.0.1';

/** The names that a hosts file gives each address, in order. Like libc, it skips a line that it cannot read. */
export function parseHostsFile(text: string): Map<string, string[]> {
  const hosts = new Map<string, Set<string>>();
  for (const [first = '', ...names] of wordsByLine(text, /#.*/)) {
    if (!isIP(first) || names.length === 0) continue;
    const address = canonicalAddress(first);
    const known = hosts.get(address) ?? new Set();
    for (const name of names) known.add(canonicalName(name));
    hosts.set(address, known);
  }
  return new Map([...hosts].map(([address, names]) => [address, [...names]]));
}

/** The name servers that a resolv.conf selects, in order. Never empty. */
export function parseResolvers(text: string): string[] {
  const servers = wordsByLine(text, /[#;].*/).flatMap(([keyword, server = '']) =>
    keyword === 'nameserver' && isIP(server) ? [canonicalAddress(server)] : [],
  );
  return servers.length > 0 ? [...new Set(servers)] : [DEFAULT_RESOLVER];
}

/**
 * The name that a DNS response was asked for, and the addresses in its answer section, however many CNAMEs lead to
 * them. Undefined for a query, and for bytes that are not a DNS message. Never throws.
 */
export function parseDnsAnswer(bytes: Uint8Array): DnsAnswer | undefined {
  const packet = orUndefined(() => decode(Buffer.from(bytes)));
  const question = packet?.questions?.[0];
  if (packet?.type !== 'response' || !question) return undefined;
  const answers = (packet.answers ?? []).flatMap((record) =>
    // The library does not notice a message that stops inside its last IPv4 address.
    (record.type === 'A' || record.type === 'AAAA') && isIP(record.data)
      ? [{ ip: canonicalAddress(record.data), ttl: record.ttl ?? 0 }]
      : [],
  );
  return { qname: canonicalName(question.name), answers };
}

function wordsByLine(text: string, comment: RegExp): string[][] {
  return text.split('\n').map((line) => line.replace(comment, '').trim().split(/\s+/));
}

function canonicalAddress(text: string): string {
  return addressText(addressBytes(text));
}

function canonicalName(name: string): string {
  return name.toLowerCase().replace(/(?<=.)\.$/, '');
}
