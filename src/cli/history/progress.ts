import type { RecordedSession, Recordings } from '../../model/history';
import { printProblem } from '../output';
import { chooseSessions, type SourceOptions, withRecordings } from './source';
import { count } from './words';

const TERMINAL_MS = 250;
const FILE_MS = 2000;
const ERASE_LINE = '\r\x1b[K';

export interface PassOptions extends SourceOptions {
  agent?: string;
}

type Pass<T> = (recordings: Recordings, sessions: RecordedSession[], advance: (records: number) => void) => Promise<T>;

/** Goes through the chosen sessions, and tells on stderr how far it is. Work that is quickly done shows nothing. */
export async function withProgress<T>(options: PassOptions, prefixes: string[], pass: Pass<T>): Promise<T> {
  const { isTTY } = process.stderr;
  let [done, total] = [0, 0];
  function show(): void {
    const share = Math.min(100, Math.floor((100 * done) / total));
    const text = total ? `${share}% of ${count(total, 'record')}` : 'reading the log';
    process.stderr.write(isTTY ? `${ERASE_LINE}${text}` : `akctl: ${text}\n`);
  }
  const timer = setInterval(show, isTTY ? TERMINAL_MS : FILE_MS);
  let partial: RecordedSession[] = [];
  try {
    return await withRecordings(options, async (recordings) => {
      const sessions = await chooseSessions(recordings, prefixes, options.agent);
      total = sessions.reduce((sum, { records }) => sum + records, 0);
      partial = sessions.filter((session) => session.partial ?? session.losses);
      return pass(recordings, sessions, (records) => (done += records));
    });
  } finally {
    clearInterval(timer);
    if (isTTY) process.stderr.write(ERASE_LINE);
    if (partial.length > 0)
      printProblem(`some events of ${count(partial.length, 'session')} were lost, or have rotated out of the log`);
  }
}
