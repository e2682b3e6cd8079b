/** A session's records in order. The daemon filters and pages them, and only the rows in view are asked for. */
import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { EventFilter, LogRecord, RecordedSession } from '../../src/model/history';
import { call } from '../api';
import { idOf } from '../../src/model/record-words';
import { type Abbreviate, counted } from '../../src/model/wording';
import { useAnswer } from '../live';
import { Choice, Search } from '../parts/controls';
import { Empty, Problem } from '../parts/notice';
import { WindowedList } from '../parts/windowed-list';
import { type Narrowing, OPERATIONS, VIEW_NAMES } from './narrowing';
import { TimelineRow } from './timeline-row';

/** A page starts at a multiple of this, and reaches well past both edges of the tallest window. */
const STRIDE = 50;
const PAGE = 5 * STRIDE;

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
  const [atEnd, setAtEnd] = useState(true);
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

export function Timeline({ narrowing, ...props }: Props & { narrowing: Narrowing }): JSX.Element {
  const { filter, view, setView, typed, setTyped, operation, setOperation, pid, setPid, call, setCall } = narrowing;
  return (
    <section class="card">
      <div class="toolbar">
        <Choice label="Show" options={VIEW_NAMES} value={view} onChange={setView} />
        <select aria-label="Operation" value={operation} onChange={(event) => setOperation(event.currentTarget.value)}>
          <option value="">All operations</option>
          {[...OPERATIONS.keys()].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        {pid !== undefined && (
          <button title="Show all processes" onClick={() => setPid(undefined)}>
            Process {pid} ×
          </button>
        )}
        {call && (
          <button title="Show all calls" onClick={() => setCall('')}>
            One tool call ×
          </button>
        )}
        <Search label="Search events" value={typed} onChange={setTyped} />
      </div>
      <Rows key={JSON.stringify(filter)} filter={filter} {...props} />
    </section>
  );
}
