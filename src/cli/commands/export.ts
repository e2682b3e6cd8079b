import { once } from 'node:events';
import { EVENT_KINDS } from '../../export/record';
import type { EventKind } from '../../model/events';
import { printable } from '../../model/printable';
import { type SourceOptions, withSession } from '../history/source';

function kindNamed(name: string): EventKind {
  const kind = EVENT_KINDS.find((known) => known === name);
  if (!kind) throw new Error(`"${name}" is not a kind of event. The kinds are ${EVENT_KINDS.join(', ')}`);
  return kind;
}

/** Prints a session's records as the log has them, one a line. */
export async function exportSession(
  named: string | undefined,
  options: SourceOptions & { kinds?: string },
): Promise<void> {
  const kinds = options.kinds
    ?.toLowerCase()
    .match(/[^\s,]+/g)
    ?.map(kindNamed);
  await withSession(named, options, async (id, recordings) => {
    for await (const lines of recordings.lines(id, kinds)) {
      if (!process.stdout.write(`${lines.map(printable).join('\n')}\n`)) await once(process.stdout, 'drain');
    }
  });
}
