import type { EventKind } from '../../model/events';
import type { CommonOptions } from '../daemon-link';
import { type Source, withSources } from '../history/source';
import { warnOfUnknownKinds } from '../kinds';
import { printLines } from '../output';

const DATA_KEY = '"data":';

/** Cut out and not parsed, since parsing rounds integers past 2^53. Only numbers and hashes follow it on the line. */
function payloadOf(line: string): string {
  return line.slice(line.indexOf(DATA_KEY) + DATA_KEY.length, line.lastIndexOf('}', line.length - 2) + 1);
}

async function newestIn(source: Source, kind: string, limit: number): Promise<string[]> {
  if (source.client) return (await source.client.recent(kind, limit)).map(({ json }) => json);
  let found: string[] = [];
  for (const { id, alerts } of await source.sessions()) {
    if (kind === 'alert' && alerts === 0) continue;
    for await (const lines of source.lines(id, [kind as EventKind])) found = [...found, ...lines].slice(-limit);
  }
  return found.map(payloadOf);
}

async function newest(sources: Source[], kind: string, limit: number): Promise<string[]> {
  const [only, ...others] = sources;
  if (only?.client && others.length === 0) return newestIn(only, kind, limit);
  const wanted = limit || 100;
  const found: string[] = [];
  let past = 0;
  for (const source of sources) {
    if (past >= wanted) break;
    const own = await newestIn(source, kind, wanted);
    if (!source.client) past += own.length;
    found.push(...own);
  }
  const timed = found.map((json) => ({ json, ms: Date.parse((JSON.parse(json) as { time: string }).time) || 0 }));
  return timed
    .sort((a, b) => a.ms - b.ms)
    .slice(-wanted)
    .map(({ json }) => json);
}

export async function events(options: CommonOptions & { kind?: string; limit: number }): Promise<void> {
  const kind = options.kind?.trim().toLowerCase() || 'alert';
  warnOfUnknownKinds([kind]);
  const found = await withSources(options, (sources) => newest(sources, kind, options.limit));
  if (found.length === 0 && !options.json) return printLines(`no ${kind} events`);
  printLines(...found);
}
