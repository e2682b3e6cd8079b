import type { JSX } from 'preact';
import type { LogRecord } from '../../src/model/history';
import { badgeOf, describe } from '../../src/model/record-words';
import type { Abbreviate } from '../../src/model/wording';
import { clock } from '../format';
import { Badge, toneOf } from '../parts/badge';

const DEEPEST = 7;
const ROW_LENGTH = 400;

interface Props {
  /** Absent while its page is on the way. */
  record?: LogRecord;
  /** Of each process below the agent. */
  depths: Map<number, number>;
  short: Abbreviate;
}

/** A prompt holds tool calls, a call its processes, and a process its effects. */
function depthOf({ kind, data }: LogRecord, depths: Props['depths']): number {
  if (kind === 'semantic') return data.kind === 'prompt' || data.kind === 'assistant' ? 0 : 1;
  const event = kind === 'alert' ? data.syscall : kind === 'syscall' ? data : undefined;
  if (!event) return kind === 'state' && data.ref_event ? 2 : 1;
  const own = depths.get(event.host_pid) ?? (depths.get(event.host_ppid) ?? 0) + 1;
  return Math.min(own + (event.operation === 'exec' ? 1 : 2), DEEPEST);
}

export function TimelineRow({ record, depths, short }: Props): JSX.Element {
  if (!record) return <div class="event" aria-busy="true" />;
  const { label, text } = describe(record);
  const word = badgeOf(record);
  const look = record.kind === 'semantic' ? record.data.kind : record.kind;
  return (
    <div class={`event is-${look} ${word ? `marked ${toneOf(word)}` : ''}`}>
      <time>{clock(record.time)}</time>
      <span class="guides" style={{ '--depth': depthOf(record, depths) }} />
      <span class="label">{label}</span>
      <span class="text clip">{short(text.slice(0, ROW_LENGTH))}</span>
      {word && <Badge word={word} />}
      <span class="actor clip">{record.kind === 'syscall' && record.data.comm}</span>
    </div>
  );
}
