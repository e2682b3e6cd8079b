import { describeLosses } from '../../model/losses';
import { describeSecret } from '../../model/secrets';
import {
  describeCounts,
  describeFile,
  describeUse,
  type Listed,
  type Summary,
  type Tally,
  verbOf,
} from '../../model/summary';
import { type SourceOptions, withSession } from '../history/source';
import { count, shorten } from '../history/words';
import { printJson, printLines, printTable } from '../output';

const SHOWN = 20;

const repeats = (times: number): string => (times > 1 ? ` (${count(times, 'time')})` : '');
const tallied = ({ name, times }: Tally): string[] => [shorten(name) + repeats(times)];

function print(summary: Summary, most: number): void {
  const { session, files, folded, commands, programs, hosts, refusals, models, rotate } = summary;
  function section<T>(title: string, { items, total }: Listed<T>, row: (item: T) => string[], note = ''): void {
    printLines('', `${title}: ${total > 0 ? note || total.toLocaleString('en') : 'none'}`);
    const shown = items.slice(0, most);
    if (shown.length > 0) printTable(shown.map((item) => ['', ...row(item)]));
    const left = (total - shown.length).toLocaleString('en');
    if (total > shown.length) printLines(`  and ${left} more${items.length > most ? '; --all lists them' : ''}`);
  }

  const { id, agent, user, workspace, state, posture, start_time, losses, partial, coverage, coverage_cause } = session;
  printLines(`${agent} session ${id}: ${posture === 'killed' ? posture : state}`);
  printLines(`started ${start_time} by ${user}${workspace ? ` in ${workspace}` : ''}`);
  if (losses) printLines(`This summary is incomplete: ${describeLosses(losses)}.`);
  if (partial) printLines('This summary is incomplete: some events are not in the log, or have rotated away.');

  if (rotate) section('Secrets to rotate, since the model has seen them', rotate, (each) => [describeSecret(each)]);
  section('Files', files, (file) => [file.change, describeFile(file)], describeCounts(files));
  if (folded.total > 0) {
    const inAll = count(
      folded.items.reduce((sum, each) => sum + each.files, 0),
      'file',
    );
    section('Folded', folded, ({ path, files }) => [path, count(files, 'file')], `${inAll}, ignored or temporary`);
  }
  section('Commands', commands, tallied);
  if (programs.total > 0) {
    const names = programs.items.slice(0, most).map(({ name }) => name);
    printLines(
      `Programs: ${names.join(', ')}${programs.total > names.length ? ` and ${programs.total - names.length} more` : ''}`,
    );
  }
  section('Hosts', hosts, tallied);
  section('Refusals', refusals, (each) => [
    `${verbOf(each)}: ${shorten(each.operation)}${repeats(each.times)}`,
    `rule ${each.rule}`,
    each.alert_id,
  ]);
  const unread =
    coverage === 'full' ? '' : `; not all of its traffic was read${coverage_cause ? `: ${coverage_cause}` : ''}`;
  printLines('', `Tokens: ${models.length > 0 ? count(models.length, 'model') : 'none seen'}${unread}`);
  if (models.length > 0) printTable(models.map((use) => ['', use.model, describeUse(use)]));
}

export async function summary(named: string | undefined, options: SourceOptions & { all?: boolean }): Promise<void> {
  const found = await withSession(named, options, (id, recordings) => recordings.summary(id));
  if (options.json) printJson(found);
  else print(found, options.all ? Infinity : SHOWN);
}
