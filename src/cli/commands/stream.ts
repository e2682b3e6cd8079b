import type { Client } from '../../control/client';
import { type CommonOptions, liveRuns, read, readHost } from '../daemon-link';
import { warnOfUnknownKinds } from '../kinds';
import { unlessDown } from '../local-daemons';
import { printLines } from '../output';

export async function stream(options: CommonOptions & { kinds?: string }): Promise<void> {
  const kinds = options.kinds?.toLowerCase().match(/[^\s,]+/g) ?? [];
  warnOfUnknownKinds(kinds);
  const interrupt = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => interrupt.abort());
  const follow = async (client: Client): Promise<void> => {
    for await (const event of client.stream(kinds, interrupt.signal)) printLines(event.json);
  };
  const runs = options.addr === undefined ? await liveRuns() : [];
  if (runs.length === 0) return read(options, follow);
  const streams = [readHost(options, follow), ...runs.map(({ addr }) => read({ addr }, follow))];
  await Promise.all(streams.map((each) => each.catch(unlessDown)));
}
