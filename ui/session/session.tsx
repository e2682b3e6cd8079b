import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { LogRecord, RecordedSession, Story } from '../../src/model/history';
import { Charts } from '../chart/charts';
import { idOf } from '../../src/model/record-words';
import { abbreviator } from '../../src/model/wording';
import { clock } from '../format';
import { useAnswer } from '../live';
import type { Overview } from '../overview';
import { Choice } from '../parts/controls';
import { Empty, Problem } from '../parts/notice';
import { href } from '../route';
import { EventDetail } from './event-detail';
import { Heading } from './heading';
import { ProcessTree, treeOf } from './process-tree';
import { Timeline } from './timeline';
import { Transitions } from './transitions';

const PANELS = ['Event', 'Processes', 'Transitions'] as const;

interface Props {
  id: string;
  /** The event to open at. */
  event?: string;
  overview: Overview;
}

function Told({ story, session, event, overview }: Props & { story: Story; session: RecordedSession }): JSX.Element {
  const [selectedId, setSelectedId] = useState(event);
  const [record, setRecord] = useState<LogRecord>();
  const [panel, setPanel] = useState<(typeof PANELS)[number]>(event ? 'Event' : 'Processes');
  const [pid, setPid] = useState<number>();
  const moment = useAnswer('moment', selectedId ? { id: session.id, event: selectedId } : undefined);
  const tree = useMemo(() => treeOf(story.processes), [story]);
  const short = abbreviator(story.changes.findLast(({ profile }) => profile)?.profile?.roots ?? []);
  const { states, changes } = moment.data ?? story;

  function select(chosen: LogRecord | undefined): void {
    const id = chosen && idOf(chosen);
    setRecord(chosen);
    setSelectedId(id);
    history.replaceState(null, '', href('sessions', session.id, ...(id ? [id] : [])));
  }

  return (
    <>
      <Heading session={session} story={story} viewer={overview.viewer} short={short} />
      <details open class="statecharts">
        <summary>
          Statecharts{' '}
          <small>
            {record && `at the selected event, ${clock(record.time)}`}
            {!record && (session.state === 'active' ? 'now' : 'at the end')}
          </small>
        </summary>
        <Problem error={moment.error} />
        <Charts charts={story.charts} states={states} changes={changes} short={short} />
      </details>
      <div class="split">
        <Timeline
          {...{ session, short, pid, selectedId }}
          depths={tree.depths}
          conversed={story.tool_calls.length > 0}
          onAllProcesses={() => setPid(undefined)}
          onSelect={(chosen) => {
            select(chosen);
            if (chosen) setPanel('Event');
          }}
        />
        <aside class="card" aria-label="Details">
          <div class="toolbar">
            <Choice label="Panel" options={PANELS} value={panel} onChange={setPanel} />
            {record && <button onClick={() => select(undefined)}>Deselect</button>}
          </div>
          {panel === 'Event' && record && <EventDetail record={record} short={short} />}
          {panel === 'Event' && !record && <Empty>Select an event to see it, and the state at that moment.</Empty>}
          {panel === 'Processes' && <ProcessTree rows={tree.rows} short={short} pid={pid} onSelect={setPid} />}
          {panel === 'Transitions' && (
            <Transitions changes={story.changes} short={short} selectedId={selectedId} onSelect={select} />
          )}
        </aside>
      </div>
    </>
  );
}

export function Session(props: Props): JSX.Element {
  const session = props.overview.sessions.find(({ id }) => id === props.id);
  const { data, error } = useAnswer('story', { id: props.id }, session?.records);
  return (
    <>
      <Problem error={error} />
      {data && <Told {...props} story={data} session={session ?? data.session} />}
    </>
  );
}
