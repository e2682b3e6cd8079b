/** A session's records in order. The daemon filters and pages them, and only the rows in view are asked for. */
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { EventFilter, LogRecord, RecordedSession } from '../../src/model/history';
import { call } from '../api';
import { idOf } from '../../src/model/record-words';
import { type Abbreviate, counted } from '../../src/model/wording';
import { useAnswer } from '../live';
import { Choice, Search } from '../parts/controls';
import { Empty, Problem } from '../parts/notice';
import { WindowedList } from '../parts/windowed-list';
import { TimelineRow } from './timeline-row';

const VIEWS = {
  Summary: { atLeast: 'key' },
  Activity: { atLeast: 'effect' },
  Alerts: { kinds: ['alert'] },
  Everything: { kinds: ['semantic', 'syscall', 'alert', 'state', 'action'] },
} satisfies Record<string, EventFilter>;
type View = keyof typeof VIEWS;

/** A page starts at a multiple of this, and reaches well past both edges of the tallest window. */
const STRIDE = 50;
const PAGE = 5 * STRIDE;
const TYPING_MS = 200;

interface Props {
  session: RecordedSession;
  depths: Map<number, number>;
  short: Abbreviate;
  selectedId?: string;
  onSelect(record: LogRecord | undefined): void;
}

function Rows({ session, filter, depths, short, selectedId, onSelect }: Props & { filter: EventFilter }): JSX.Element {
  const query = { id: session.id, ...filter };
  const [first, setFirst] = useState(0);
  const [atEnd, setAtEnd] = useState(session.state === 'active');
  const [cursor, setCursor] = useState<number>();
  /** The row that `onSelect` was last told of. */
  const reported = useRef<{ at?: number; id?: string }>({});
  const pinned = atEnd && cursor === undefined;
  const offset = pinned ? -PAGE : Math.max(0, Math.floor(first / STRIDE) - 1) * STRIDE;
  const { data, error } = useAnswer('events', { ...query, offset, limit: PAGE }, session.records);
  const recordAt = (index: number): LogRecord | undefined => data?.records[index - data.offset];

  // Both run before the next key is handled, or clearing the cursor could undo that key.
  useLayoutEffect(() => {
    const record = cursor === undefined ? undefined : recordAt(cursor);
    if (!record || reported.current.at === cursor) return;
    reported.current = { at: cursor, id: idOf(record) };
    if (record.kind !== 'state' || reported.current.id !== selectedId) onSelect(record);
  }, [cursor, data]);

  // A selection made elsewhere: find its row, if this filter leaves it one.
  useLayoutEffect(() => {
    if (selectedId === reported.current.id) return;
    reported.current = {};
    setCursor(undefined);
    if (!selectedId) return;
    let wanted = true;
    call('events', { ...query, around: selectedId, limit: 1 }).then(
      ({ offset: found }) => wanted && setCursor(found),
      () => undefined,
    );
    return () => void (wanted = false);
  }, [selectedId]);

  return (
    <>
      <Problem error={error} />
      {!data && !error && <Empty>Reading…</Empty>}
      {data?.total === 0 && <Empty>No event matches.</Empty>}
      {data && (
        <WindowedList
          label="Timeline"
          total={data.total}
          rowHeight={26}
          row={(index) => <TimelineRow record={recordAt(index)} depths={depths} short={short} />}
          selected={cursor}
          onSelect={(index) => (index === undefined ? onSelect(undefined) : setCursor(index))}
          pinned={pinned}
          onScroll={(row, end) => {
            setFirst(row);
            setAtEnd(end);
          }}
        />
      )}
      <footer>
        {data && counted(data.total, 'event')}
        {pinned && session.state === 'active' && ' · following'}
        <span>↑ ↓ select · Esc deselect · / search</span>
      </footer>
    </>
  );
}

export function Timeline({
  pid,
  conversed,
  onAllProcesses,
  ...props
}: Props & { pid?: number; conversed: boolean; onAllProcesses(): void }): JSX.Element {
  const [view, setView] = useState<View>(conversed ? 'Summary' : 'Activity');
  const [typed, setTyped] = useState('');
  const [text, setText] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => setText(typed.trim()), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  // Someone who asks for a text or a process wants its reads too.
  const narrowed = text !== '' || pid !== undefined;
  const filter: EventFilter = {
    ...VIEWS[narrowed && view !== 'Alerts' ? 'Everything' : view],
    pid,
    text: text || undefined,
  };

  return (
    <section class="card">
      <div class="toolbar">
        <Choice label="Show" options={Object.keys(VIEWS) as View[]} value={view} onChange={setView} />
        {pid !== undefined && (
          <button title="Show all processes" onClick={onAllProcesses}>
            Process {pid} ×
          </button>
        )}
        <Search label="Search events" onChange={setTyped} />
      </div>
      <Rows key={JSON.stringify(filter)} filter={filter} {...props} />
    </section>
  );
}
