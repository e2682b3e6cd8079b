/** What one tool call caused: its programs, the files that it changed and read, and its connects. */
import type { JSX } from 'preact';
import type { SyscallEvent } from '../../src/model/events';
import { type EventPage, PAGE_LIMIT, type RecordedSession } from '../../src/model/history';
import { badgeOf, describeOperation } from '../../src/model/record-words';
import { type Abbreviate, count } from '../../src/model/wording';
import { useAnswer } from '../live';
import { Badge } from '../parts/badge';
import { Problem } from '../parts/notice';

const SHOWN = 30;
/** Every program reads these. */
const SYSTEM_FILES = /^\/(usr|lib|lib64|bin|proc|sys|dev|etc)\//;

const operationsIn = (page?: EventPage): SyscallEvent[] =>
  page?.records.flatMap(({ kind, data }) => (kind === 'syscall' ? [data] : [])) ?? [];

interface Props {
  session: RecordedSession;
  /** The call's own id. */
  call: string;
  short: Abbreviate;
  onSelect(event: string): void;
  onNarrow(call: string): void;
}

function Group({
  title,
  events,
  short,
  onSelect,
}: Props & { title: string; events: SyscallEvent[] }): JSX.Element | null {
  const lines = new Map<string, SyscallEvent>();
  for (const event of events) {
    const { label, text } = describeOperation(event);
    lines.set(short(['exec', 'read', 'connect'].includes(label) ? text : `${label} ${text}`), event);
  }
  if (lines.size === 0) return null;
  return (
    <>
      <h4>{title}</h4>
      <ul class="trail" aria-label={title}>
        {[...lines].slice(0, SHOWN).map(([line, data]) => {
          const badge = badgeOf({ kind: 'syscall', time: data.time, data });
          return (
            <li key={line}>
              <button class="plain-button" title={line} onClick={() => onSelect(data.event_id)}>
                <code class="clip">{line}</code> {badge && <Badge word={badge} />}
              </button>
            </li>
          );
        })}
        {lines.size > SHOWN && <li class="faint">and {count(lines.size - SHOWN)} more</li>}
      </ul>
    </>
  );
}

export function CallEffects(props: Props): JSX.Element {
  const { session, call, onNarrow } = props;
  const query = { id: session.id, call, kinds: ['syscall' as const], limit: PAGE_LIMIT };
  const done = useAnswer('events', { ...query, atLeast: 'effect' }, session.records);
  const read = useAnswer('events', { ...query, operations: ['read'] }, session.records);
  if (!done.data || !read.data) return <Problem error={done.error ?? read.error} />;
  const effects = operationsIn(done.data);
  const reads = operationsIn(read.data).filter(
    ({ resource, verdict }) => verdict !== 'Allow' || !SYSTEM_FILES.test(resource),
  );
  const groups = {
    Programs: effects.filter(({ operation }) => operation === 'exec'),
    'Files changed': effects.filter(({ category, operation }) => category === 'file' && operation !== 'read'),
    'Files read': reads,
    Network: effects.filter(({ category }) => category === 'network' || category === 'dns'),
  };
  if (done.data.total + read.data.total === 0) {
    return <p class="soft">No operation is joined to this call. That happens once it has a result.</p>;
  }
  return (
    <>
      {Object.entries(groups).map(([title, events]) => (
        <Group key={title} {...props} title={title} events={events} />
      ))}
      {Math.max(done.data.total, read.data.total) > PAGE_LIMIT && (
        <p class="soft">These are from its first {count(PAGE_LIMIT)} reads and other operations.</p>
      )}
      <div class="actions">
        <button onClick={() => onNarrow(call)}>Show only this call's events</button>
      </div>
    </>
  );
}
