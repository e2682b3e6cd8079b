import type { JSX } from 'preact';
import type { StateChange } from '../../src/model/events';
import type { LogRecord } from '../../src/model/history';
import type { Abbreviate } from '../../src/model/wording';
import { clock } from '../format';
import { WindowedList } from '../parts/windowed-list';

interface Props {
  changes: StateChange[];
  short: Abbreviate;
  selectedId?: string;
  onSelect(record: LogRecord | undefined): void;
}

export function Transitions({ changes, short, selectedId, onSelect }: Props): JSX.Element {
  function row({ states, time, cause }: StateChange, before?: StateChange): JSX.Element {
    const entered = states.filter((state) => !before?.states.includes(state));
    return (
      <div class="step">
        <b class="clip">
          → {(entered.length > 0 ? entered : ['the same states']).join(', ').replaceAll('session.', '')}
        </b>
        <time>{clock(time)}</time>
        <span class="clip soft" title={cause}>
          {short(cause)}
        </span>
      </div>
    );
  }
  const at = changes.findIndex(({ event_id }) => event_id === selectedId);
  return (
    <WindowedList
      label="Transitions"
      total={changes.length}
      rowHeight={50}
      row={(index) => changes[index] && row(changes[index], changes[index - 1])}
      selected={at < 0 ? undefined : at}
      onSelect={(index) => {
        const data = changes[index ?? -1];
        onSelect(data && { kind: 'state', time: data.time, data });
      }}
    />
  );
}
