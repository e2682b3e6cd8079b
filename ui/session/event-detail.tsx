import type { ComponentChildren, JSX } from 'preact';
import type { LogRecord } from '../../src/model/history';
import { describe } from '../../src/model/record-words';
import { type Abbreviate, prose } from '../../src/model/wording';
import { when } from '../format';
import { Explanation } from '../parts/explanation';
import { Facts } from '../parts/facts';

interface Props {
  record: LogRecord;
  short: Abbreviate;
  /** Changes when the session has new records. */
  version: number;
  /** Shown right below what the record says. */
  children?: ComponentChildren;
}

function factsOf({ kind, data }: LogRecord): Record<string, string | JSX.Element | undefined> {
  if (kind === 'state') return { States: <pre>{data.states.join('\n')}</pre> };
  if (kind === 'action') {
    return { Effects: <pre>{data.effects.map((effect) => `${effect.operation} ${effect.resource}`).join('\n')}</pre> };
  }
  if (kind !== 'semantic') return {};
  const inputs = Object.entries(data.tool_use?.input ?? {}).map(
    ([name, value]) => `${name}: ${typeof value === 'string' ? prose(value) : JSON.stringify(value)}`,
  );
  return {
    Tool: (data.tool_use ?? data.tool_result)?.name,
    Class: data.tool_use?.intent_class,
    'Run by': data.tool_use?.hosted && "the vendor's server",
    Input: inputs.length > 0 ? <pre>{inputs.join('\n')}</pre> : undefined,
    Model: [data.provider, data.model].filter(Boolean).join(', '),
    Length: data.truncated && 'Cut short in the log',
  };
}

function Body({ record, short, version, children }: Props): JSX.Element {
  if (record.kind === 'syscall' || record.kind === 'alert')
    return <Explanation of={record.data} short={short} version={version} />;
  const { label, text } = describe(record);
  return (
    <>
      <pre class="subject">
        <b>{label}</b> {short(text)}
      </pre>
      {children}
      <Facts of={{ ...factsOf(record), Time: when(record.time) }} />
    </>
  );
}

export function EventDetail(props: Props): JSX.Element {
  return (
    <div class="detail">
      <Body {...props} />
      <details>
        <summary>The record</summary>
        <pre>{JSON.stringify(props.record.data, null, 2)}</pre>
      </details>
    </div>
  );
}
