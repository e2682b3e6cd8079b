import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { LogRecord, RecordedSession, Story } from '../../src/model/history';
import { idOf } from '../../src/model/record-words';
import { abbreviator } from '../../src/model/wording';
import { Charts } from '../chart/charts';
import { clock } from '../format';
import { useAnswer } from '../live';
import type { Overview } from '../overview';
import { Choice } from '../parts/controls';
import { Empty, Problem } from '../parts/notice';
import { usePart } from '../route';
import { CallEffects } from './call-effects';
import { Changes } from './changes';
import { EventDetail } from './event-detail';
import { Heading } from './heading';
import { useNarrowing } from './narrowing';
import { Patch } from './patch';
import { ProcessTree, treeOf } from './process-tree';
import { Summary } from './summary';
import { Timeline } from './timeline';
import { Transitions } from './transitions';

const PANELS = ['Event', 'Processes', 'Transitions', 'Changes'] as const;
/** The place of the event in `#/sessions/<id>/<event>`. */
const EVENT_PART = 2;

interface Props {
  id: string;
  overview: Overview;
}

function Told({ story, session, overview }: Props & { story: Story; session: RecordedSession }): JSX.Element {
  const [selectedId, setSelectedId] = usePart(EVENT_PART);
  const [picked, setPicked] = useState<LogRecord>();
  const [panel, setPanel] = useState<(typeof PANELS)[number]>(selectedId ? 'Event' : 'Processes');
  const narrowing = useNarrowing(story.tool_calls.length > 0);
  // An event that the address or the summary names may have no row in the timeline's present view.
  const isPicked = picked !== undefined && idOf(picked) === selectedId;
  const named = useAnswer(
    'events',
    selectedId && !isPicked ? { id: session.id, around: selectedId, limit: 1 } : undefined,
  );
  const record = isPicked ? picked : named.data?.records.find((each) => idOf(each) === selectedId);
  const moment = useAnswer('moment', selectedId ? { id: session.id, event: selectedId } : undefined);
  const tree = useMemo(() => treeOf(story.processes), [story]);
  const short = abbreviator(story.changes.findLast(({ profile }) => profile)?.profile?.roots ?? []);
  const { states, changes } = moment.data ?? story;
  const call = record?.kind === 'semantic' ? (record.data.tool_use ?? record.data.tool_result)?.id : undefined;
  const present = session.state === 'active' ? 'now' : 'at the end';

  function select(chosen: LogRecord | undefined): void {
    setPicked(chosen);
    setSelectedId(chosen && idOf(chosen));
  }

  function open(event: string): void {
    setSelectedId(event);
    setPanel('Event');
  }

  useEffect(() => {
    if (selectedId && !isPicked) setPanel('Event');
  }, [selectedId]);

  return (
    <>
      <Heading session={session} story={story} viewer={overview.viewer} short={short} />
      <Summary session={session} onSearch={narrowing.searchFor} onSelect={open} />
      <div class="split">
        <Timeline
          {...{ session, short, narrowing, selectedId }}
          depths={tree.depths}
          onSelect={(chosen) => {
            select(chosen);
            if (chosen) setPanel('Event');
          }}
        />
        <aside class="card" aria-label="Details">
          <div class="toolbar">
            <Choice label="Panel" options={PANELS} value={panel} onChange={setPanel} />
            {selectedId && <button onClick={() => select(undefined)}>Deselect</button>}
          </div>
          {panel === 'Event' && record && (
            <EventDetail record={record} short={short} version={session.records}>
              {call && (
                <CallEffects key={call} {...{ session, call, short }} onSelect={open} onNarrow={narrowing.setCall} />
              )}
              {call && <Patch key={`diff ${call}`} id={session.id} step={call} version={session.records} />}
            </EventDetail>
          )}
          {panel === 'Event' && !selectedId && <Empty>Select an event to see it, and the state at that moment.</Empty>}
          {panel === 'Event' && <Problem error={named.error} />}
          {panel === 'Processes' && (
            <ProcessTree
              rows={tree.rows}
              omitted={story.processes_omitted}
              short={short}
              pid={narrowing.pid}
              onSelect={narrowing.setPid}
            />
          )}
          {panel === 'Transitions' && (
            <Transitions changes={story.changes} short={short} selectedId={selectedId} onSelect={select} />
          )}
          {panel === 'Changes' && <Changes session={session} forbidden={overview.viewer.read_only} />}
        </aside>
      </div>
      <details open class="statecharts">
        <summary class="clip">
          Statecharts{' '}
          <small>
            {moment.data ? `at the selected event${record ? `, ${clock(record.time)}` : ''}` : present}:{' '}
            {states.map((state) => state.replace(/^session\./, '')).join(', ')}
          </small>
        </summary>
        <Problem error={moment.error} />
        <Charts charts={story.charts} states={states} changes={changes} short={short} />
      </details>
    </>
  );
}

export function Session(props: Props): JSX.Element {
  const session = props.overview.sessions.find(({ id }) => id === props.id);
  const { data, error } = useAnswer('story', { id: props.id }, session && `${session.records} ${session.state}`);
  return (
    <>
      <Problem error={error} />
      {data && <Told {...props} story={data} session={session ?? data.session} />}
    </>
  );
}
