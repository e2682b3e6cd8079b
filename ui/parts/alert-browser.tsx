import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Alert } from '../../src/model/events';
import type { AlertSearch } from '../../src/model/history';
import { badgeOf, describeTrigger } from '../../src/model/record-words';
import { shortId, when } from '../format';
import { useChoice, useParam } from '../route';
import { Badge } from './badge';
import { Choice, Search } from './controls';
import { Empty } from './notice';
import { WindowedList } from './windowed-list';

const OUTCOMES = { All: undefined, Stopped: ['refused', 'killed'], 'Went through': ['happened', 'dry-run'] };
type Filter = keyof typeof OUTCOMES;
const FILTERS = Object.keys(OUTCOMES) as Filter[];

interface Sought {
  request: AlertSearch;
  filter: Filter;
  setFilter: (filter: Filter) => void;
  text: string;
  setText: (text: string) => void;
}

/** What the user is looking for. It is kept in the address. */
export function useAlertSearch(): Sought {
  const [filter, setFilter] = useChoice('outcome', FILTERS, 'All');
  const [text, setText] = useParam('q');
  const request: AlertSearch = { text, outcomes: OUTCOMES[filter] };
  return { request, filter, setFilter, text, setText };
}

interface Props<T> {
  /** Newest first: those that the server found for the latest search. */
  alerts: T[];
  search: Sought;
  /** Says where an alert is from, after its agent. */
  place(alert: T): string | undefined;
  detail(alert: T): ComponentChildren;
  note?: ComponentChildren;
}

const keyOf = ({ session_id, alert_id, rule_name }: Alert): string => `${session_id} ${alert_id} ${rule_name}`;

function Row({ alert, place }: { alert: Alert; place?: string }): JSX.Element {
  const { label, text } = describeTrigger(alert);
  return (
    <div class="alert-row">
      <Badge word={badgeOf({ kind: 'alert', time: alert.time, data: alert }) ?? alert.outcome} />
      <b class="clip">{alert.rule_name}</b>
      <time>{when(alert.time)}</time>
      <code class="clip">
        {label} {text}
      </code>
      <span class="faint">{[alert.agent, place, shortId(alert.session_id)].filter(Boolean).join(' · ')}</span>
    </div>
  );
}

export function AlertBrowser<T extends Alert>({ alerts: shown, search, place, detail, note }: Props<T>): JSX.Element {
  const { filter, setFilter, text, setText } = search;
  const [key, setKey] = useParam('alert');
  // The chosen alert stays open when newer ones push it out of the list.
  const [picked, setPicked] = useState<T>();
  const at = shown.findIndex((alert) => keyOf(alert) === key);
  const chosen = shown[at] ?? (picked && keyOf(picked) === key ? picked : undefined);
  function choose(alert: T | undefined): void {
    setPicked(alert);
    setKey(alert ? keyOf(alert) : '');
  }

  return (
    <div class="split">
      <section class="card">
        <div class="toolbar">
          <Choice label="Outcome" options={FILTERS} value={filter} onChange={setFilter} />
          <span class="faint">{note}</span>
          <Search label="Search alerts" value={text} onChange={setText} />
        </div>
        {shown.length === 0 && (
          <Empty>{text || filter !== 'All' ? 'No alert matches.' : 'No rule has raised an alert.'}</Empty>
        )}
        <WindowedList
          label="Alerts"
          total={shown.length}
          rowHeight={58}
          row={(index) => shown[index] && <Row alert={shown[index]} place={place(shown[index])} />}
          selected={at < 0 ? undefined : at}
          onSelect={(index) => choose(shown[index ?? -1])}
        />
      </section>
      <aside class="card" aria-label="Explanation">
        {chosen ? <div class="detail">{detail(chosen)}</div> : <Empty>Select an alert to see why it was raised.</Empty>}
      </aside>
    </div>
  );
}
