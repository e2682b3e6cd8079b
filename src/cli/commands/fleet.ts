import { z } from 'zod';
import { DEFAULT_AGGREGATOR_ADDRESS, formatHostPort, isLoopback, parseHostPort } from '../../control/address';
import { type AggregatorLink, fleetOver, linkTo } from '../../control/fleet-client';
import type { DashboardLink } from '../../model/dashboard';
import type { Fleet, FleetRecord } from '../../model/fleet';
import { notesOn } from '../../model/host-health';
import { totalLost } from '../../model/losses';
import { unixNanos, unixNow } from '../../model/unix-time';
import { parseDuration } from '../../policy/load/duration';
import { type CommonOptions, tlsFiles } from '../daemon-link';
import { warnOfUnknownKinds } from '../kinds';
import { printJson, printLines, printProblem, printResult, printTable } from '../output';

const SUMMARY_LENGTH = 120;

type Filters = Partial<
  Record<'host' | 'agent' | 'session' | 'kind' | 'rule' | 'text' | 'since' | 'until' | 'page', string>
>;
type Options = CommonOptions & Filters & { limit?: number };

async function linked<T>(options: CommonOptions, use: (link: AggregatorLink) => Promise<T>): Promise<T> {
  const link = linkTo(options.addr ?? DEFAULT_AGGREGATOR_ADDRESS, tlsFiles(options));
  try {
    return await use(link);
  } finally {
    link.close();
  }
}

function ask<T>(options: CommonOptions, use: (fleet: Fleet) => Promise<T>): Promise<T> {
  return linked(options, (link) => use(fleetOver(link)));
}

export async function ui(options: Options): Promise<void> {
  const { data } = await linked(options, (link) => link.call('FleetDashboard', {}));
  const link = JSON.parse(data.toString()) as DashboardLink;
  const url = new URL(link.url);
  const host = parseHostPort(options.addr ?? '')?.host || '127.0.0.1';
  const onLoopback = isLoopback(url.hostname.replace(/[[\]]/g, ''));
  // The aggregator does not know by which name it is reached, and its certificate is for that name.
  if (!onLoopback)
    url.host = formatHostPort({ host, port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)) });
  printResult(options, { ...link, url: url.href }, url.href);
  if (onLoopback && !isLoopback(host)) {
    printProblem(`that is on the aggregator's loopback. Forward it: ssh -L ${url.port}:${url.host} ${host}`);
  }
}

function momentOf(flag: string, typed: string | undefined): bigint | undefined {
  if (typed === undefined) return undefined;
  const ago = parseDuration(typed);
  if (ago !== undefined) return unixNow() - BigInt(ago);
  const time = typed.trim().toUpperCase().replace(' ', 'T');
  const isTime = z.union([z.iso.datetime({ offset: true }), z.iso.date()]).safeParse(time).success;
  // To the aggregator a bound of zero is none.
  if (isTime && BigInt.asIntN(64, unixNanos(time)) === unixNanos(time)) return unixNanos(time) || 1n;
  const expected = 'a time before 2262 such as 2026-03-04T05:06:07Z, a date in UTC, or an age such as 90m';
  throw new Error(`${flag}: expected ${expected}, got ${JSON.stringify(typed)}`);
}

export async function sources(options: Options): Promise<void> {
  const found = await ask(options, (fleet) => fleet.sources());
  if (options.json) return printJson(found);
  if (found.length === 0) return printLines('no sources');
  printTable([
    ['SOURCE', 'STATE', 'LAST CONTACT', 'VERSION', 'BACKEND', 'POLICY', 'SESSIONS', 'EVENTS', 'NOTES'],
    ...found.map((host) => {
      const { version, backend, policy_version, sessions: live } = host.heartbeat ?? {};
      const known = [host.last_contact, version, backend, policy_version, live].map((cell) => cell ?? '-');
      return [host.source, host.state, ...known, host.events, notesOn(host).join(', ')];
    }),
  ]);
}

export async function sessions(options: Options): Promise<void> {
  const { host: source, agent, limit } = options;
  const found = await ask(options, (fleet) => fleet.sessions({ source, agent, limit }));
  if (options.json) return printJson(found);
  if (found.length === 0) return printLines('no sessions');
  printTable([
    ['SOURCE', 'ID', 'AGENT', 'USER', 'STARTED', 'STATE', 'BLOCKS', 'LOST'],
    ...found.map(({ source, session }) => {
      const { id, agent, user, start_time, state, blocks } = session;
      return [source, id, agent, user, start_time, state, blocks, totalLost(session.losses)];
    }),
  ]);
}

/** The payload is a host's, and may have any shape. */
function rowOf({ time, source, kind, json }: FleetRecord): string[] {
  const payload: unknown = JSON.parse(json);
  const textAt = (path: string): string[] => {
    const value = path.split('.').reduce((holder, key) => (Object(holder) as Record<string, unknown>)[key], payload);
    return typeof value === 'string' ? [value] : [];
  };
  const [session = '-'] = ['session_id', 'session.session_id'].flatMap(textAt);
  const verdict = ['rule_name', 'outcome'];
  const what = ['cause', 'kind', 'tool_name', 'tool_use.name', 'operation', 'resource'];
  const summary = [...verdict, ...what, ...what.flatMap((path) => [`syscall.${path}`, `semantic.${path}`])];
  return [time, source, kind, session, summary.flatMap(textAt).join(' ').slice(0, SUMMARY_LENGTH)];
}

/** The payload goes in as text, which keeps integers past 2^53. JSON has raw line breaks and tabs only between values. */
function recordJson({ json, ...rest }: FleetRecord): string {
  return `${JSON.stringify(rest).slice(0, -1)},"data":${json.replace(/[\t\n\r]/g, '')}}`;
}

export async function query(options: Options): Promise<void> {
  const { host: source, agent, rule, text, limit, page } = options;
  const [kind, session] = [options.kind, options.session].map((text) => text?.trim().toLowerCase());
  if (kind) warnOfUnknownKinds([kind]);
  const times = { since: momentOf('--since', options.since), until: momentOf('--until', options.until) };
  const filter = { source, session, agent, kind, rule, text, limit, page, ...times };
  const { records, next } = await ask(options, (fleet) => fleet.query(filter));
  if (options.json)
    return printLines(`{"records":[${records.map(recordJson).join()}],"next":${JSON.stringify(next ?? null)}}`);
  if (records.length === 0) return printLines('no events');
  printTable([['TIME', 'SOURCE', 'KIND', 'SESSION', 'WHAT'], ...records.map(rowOf)]);
  if (next) printLines(`more: --page ${next}`);
}
