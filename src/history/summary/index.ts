/** One session's records, added up. */
import pLimit from 'p-limit';
import type { Alert, SemanticEvent, SyscallEvent } from '../../model/events';
import type { LogRecord, RecordedSession } from '../../model/history';
import { describeSecret, type SecretName } from '../../model/secrets';
import { CHANGES, listed, type ModelUse, type RefusedOperation, type Summary } from '../../model/summary';
import { refuses } from '../../model/verdict';
import { abbreviator } from '../../model/wording';
import { describeAlert, describeEvent } from '../describe';
import { ran } from '../explanation';
import { type Entry, readLines } from '../segment';
import { rootsIn, started } from '../story';
import { Commands } from './commands';
import { FileChanges } from './file-changes';
import { fold } from './folding';
import { Tallies } from './tallies';

const OPERATION_LIMIT = 512;

class Totals {
  readonly files = new FileChanges();
  readonly commands = new Commands();
  readonly hosts = new Tallies();
  readonly refusals = new Map<string, RefusedOperation>();
  readonly shown = new Map<string, SecretName>();
  readonly models = new Map<string, ModelUse>();
  /** What an Ask rule refused and has not gone ahead since, by its description. */
  private readonly asked = new Map<string, RefusedOperation>();
  /** How many entries have been added, and the last of them. */
  added = 0;
  last?: Entry;
  private askedModel?: string;

  add({ kind, data }: LogRecord): void {
    if (kind === 'syscall' && ran(data)) this.operation(data);
    if (kind === 'semantic') this.message(data);
    if (kind === 'alert' && refuses(data.effect)) this.refusal(data);
    if (kind === 'alert' && data.secret?.fate === 'shown') this.shown.set(describeSecret(data.secret), data.secret);
    if (kind === 'action') this.commands.join(data);
    if (kind === 'edge') this.commands.fork(data.src_pid, Number(data.resource));
  }

  private operation(event: SyscallEvent): void {
    const { category, operation, resource, hosts, notes } = event;
    const asked = this.asked.size > 0 && this.asked.get(describeEvent(event).slice(0, OPERATION_LIMIT));
    if (asked && this.asked.delete(asked.operation)) asked.approved = true;
    if (category === 'file') this.files.add(event);
    if (started(event)) this.commands.exec(event);
    if (operation !== 'connect' || resource.startsWith('unix:') || notes?.includes('resolver')) return;
    // glibc connects to port 0 to choose among a name's addresses, and sends nothing.
    const [, port] = /:([1-9]\d*)$/.exec(resource) ?? [];
    if (port) this.hosts.add(hosts?.[0] ? `${hosts[0]}:${port}` : resource);
  }

  private message(event: SemanticEvent): void {
    this.commands.hear(event);
    // Not every API names the model in its reply.
    const model = (this.askedModel = event.model ?? this.askedModel) ?? 'unknown';
    if (event.kind !== 'usage') return;
    const use = this.models.get(model) ?? { model, replies: 0, tokens_in: 0, tokens_out: 0 };
    use.replies++;
    use.tokens_in += event.tokens_in ?? 0;
    use.tokens_out += event.tokens_out ?? 0;
    this.models.set(model, use);
  }

  private refusal(alert: Alert): void {
    const { rule_name: rule, outcome, alert_id, approval_id } = alert;
    const operation = describeAlert(alert).slice(0, OPERATION_LIMIT);
    const key = JSON.stringify([rule, outcome, operation]);
    const refusal = {
      operation,
      rule,
      outcome,
      alert_id,
      approval_id,
      times: (this.refusals.get(key)?.times ?? 0) + 1,
    };
    this.refusals.set(key, refusal);
    if (approval_id && outcome !== 'happened') this.asked.set(operation, refusal);
  }
}

/** By a session's first entry, so that a page which follows a live session has each record read once. */
const kept = new WeakMap<Entry, { totals: Totals; oneAtATime: ReturnType<typeof pLimit> }>();

function counts({ kind, detail }: Entry): boolean {
  return kind === 'edge' ? detail !== undefined : kind !== 'state' && !(kind === 'syscall' && detail === 'exit');
}

function totalsOf(all: Entry[]): Promise<Totals> {
  const entries = all.filter(counts);
  const [first] = entries;
  const own = (first && kept.get(first)) ?? { totals: new Totals(), oneAtATime: pLimit(1) };
  if (first) kept.set(first, own);
  return own.oneAtATime(async () => {
    const totals = entries[own.totals.added - 1] === own.totals.last ? own.totals : new Totals();
    // If the reading fails halfway, the next one starts over.
    own.totals = new Totals();
    for await (const batch of readLines(entries.slice(totals.added))) {
      for (const [, line] of batch) totals.add(JSON.parse(line) as LogRecord);
    }
    return (own.totals = Object.assign(totals, { added: entries.length, last: entries.at(-1) }));
  });
}

export async function summaryOf(session: RecordedSession, entries: Entry[]): Promise<Summary> {
  const { files: changes, commands, hosts, refusals, models, shown } = await totalsOf(entries);
  const roots = await rootsIn(entries);
  const short = abbreviator(roots);
  const home = roots.find((root) => root.kind === 'home' && !root.as)?.path;
  const { files, folded } = await fold(changes.net(), session, home);
  const perChange = CHANGES.map((change) => [change, files.filter((file) => file.change === change).length]);
  return {
    session,
    files: { ...listed(files), counts: Object.fromEntries(perChange) as Summary['files']['counts'] },
    folded: listed(folded),
    commands: listed(
      commands
        .list()
        .all()
        .map(({ name, times }) => ({ name: short(name), times })),
    ),
    programs: listed(commands.programs.all().sort((a, b) => b.times - a.times)),
    hosts: listed(hosts.all()),
    refusals: listed([...refusals.values()].map((each) => ({ ...each, operation: short(each.operation) }))),
    models: [...models.values()].map((use) => ({ ...use })),
    ...(shown.size > 0 && { rotate: listed([...shown.values()].map(({ file, key }) => ({ file: short(file), key }))) }),
  };
}
