import type { SessionView } from '../../model/events';
import { type SourceOptions, withSources } from '../history/source';
import { printJson, printLines, printProblem, printTable } from '../output';

/** Without `--all`, only this many past runs are listed. */
const PAST_SHOWN = 20;

export async function sessions(options: SourceOptions & { all?: boolean }): Promise<void> {
  const { found, older, hasRuns } = await withSources(options, async (sources) => {
    const left = options.all ? [] : sources.filter(({ kind }) => kind === 'past run').slice(PAST_SHOWN);
    const shown = sources.filter((source) => !left.includes(source));
    const lists = await Promise.all(shown.map((log) => (options.all ? log : (log.client ?? log)).sessions()));
    const byId = new Map<string, SessionView>(lists.flat().map((session) => [session.id, session]));
    return { found: [...byId.values()], older: left.length, hasRuns: sources.some(({ kind }) => kind.endsWith('run')) };
  });
  // Ids are UUIDv7, so this is the order in which the sessions started.
  found.sort((a, b) => (a.id < b.id ? -1 : 1));
  if (older > 0) printProblem(`--all also lists the runs before these: ${older}`);
  if (options.json) return printJson(found);
  if (found.length === 0) return printLines('no sessions');
  const place = ({ start_time: start, workspace }: SessionView): string[] => [
    `${start.slice(0, 19)}Z`,
    workspace ?? '',
  ];
  printTable([
    ['ID', 'AGENT', 'PID', 'COVERAGE', 'STATE', ...(hasRuns ? ['STARTED', 'WORKSPACE'] : [])],
    ...found.map((session) => [
      ...[session.id, session.agent, session.root_pid, session.coverage, session.state],
      ...(hasRuns ? place(session) : []),
    ]),
  ]);
}
