import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Alert } from '../../src/model/events';
import type { AlertSearch } from '../../src/model/history';
import { describeTrigger } from '../../src/model/record-words';
import { shortId, when } from '../format';
import { Badge } from './badge';
import { Choice, Search } from './controls';
import { Empty } from './notice';
import { WindowedList } from './windowed-list';

const OUTCOMES = { All: undefined, Stopped: ['refused', 'killed'], 'Went through': ['happened', 'dry-run'] };
type Filter = keyof typeof OUTCOMES;

interface Props<T> {
  /** Newest first: those that the server found for the latest search. */
  alerts: T[];
  onSearch(search: AlertSearch): void;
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
      <Badge word={alert.outcome} />
      <b class="clip">{alert.rule_name}</b>
      <time>{when(alert.time)}</time>
      <code class="clip">
        {label} {text}
      </code>
      <span class="faint">{[alert.agent, place, shortId(alert.session_id)].filter(Boolean).join(' · ')}</span>
    </div>
  );
}

export function AlertBrowser<T extends Alert>({ alerts: shown, onSearch, place, detail, note }: Props<T>): JSX.Element {
  const [filter, setFilter] = useState<Filter>('All');
  const [text, setText] = useState('');
  const [chosen, setChosen] = useState<T>();
  function search(outcome: Filter, words: string): void {
    setFilter(outcome);
    setText(words);
    onSearch({ text: words, outcomes: OUTCOMES[outcome] });
  }
  const at = chosen ? shown.findIndex((alert) => keyOf(alert) === keyOf(chosen)) : -1;

  return (
    <div class="split">
      <section class="card">
        <div class="toolbar">
          <Choice
            label="Outcome"
            options={Object.keys(OUTCOMES) as Filter[]}
            value={filter}
            onChange={(next) => search(next, text)}
          />
          <span class="faint">{note}</span>
          <Search label="Search alerts" onChange={(next) => search(filter, next)} />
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
          onSelect={(index) => setChosen(shown[index ?? -1])}
        />
      </section>
      <aside class="card" aria-label="Explanation">
        {chosen ? <div class="detail">{detail(chosen)}</div> : <Empty>Select an alert to see why it was raised.</Empty>}
      </aside>
    </div>
  );
}
