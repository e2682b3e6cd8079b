import { decodeContent } from './content-coding';
import { readEventStream } from './event-stream';
import { drive, Input } from './input';
import { parseJson } from './json';
import { causeOf, Undecodable } from './limits';
import type { Head, Listener } from './listener';
import { readEvents } from './sse';

export interface Body {
  write(bytes: Buffer): void;
  end(): void;
  /** The peer gave the message up. */
  abandon(): void;
}

type Format = 'json' | 'events' | 'aws-events' | 'other';

/** Undefined if the head does not say. */
function statedFormat({ contentType }: Head): Format | undefined {
  if (!contentType) return undefined;
  if (contentType.startsWith('text/event-stream')) return 'events';
  if (contentType.startsWith('application/vnd.amazon.eventstream')) return 'aws-events';
  return /^application\/json\s*(;|$)/.test(contentType) ? 'json' : 'other';
}

function formatOf(start: Buffer): Format {
  const first = start.toString('latin1', 0, 1);
  if (first === '{' || first === '[') return 'json';
  return /[de:]/.test(first) ? 'events' : 'other';
}

/** Turns a body into JSON values. It never throws: a body that cannot be read is reported once, and then skipped. */
export function openBody(head: Head, listener: Listener): Body {
  const budget = listener.budget.part();
  const reader = listener.open(head);
  let format = statedFormat(head);
  let skipped = false;
  let whole: Input | undefined = new Input(budget);
  let events: Body['write'] | undefined = drive(budget, (input) =>
    format === 'aws-events' ? readEventStream(input, reader.read) : readEvents(input, budget, onEvent),
  );
  let decode: Body['write'] | undefined = decodeContent(head.contentEncoding, budget, (bytes) => {
    if (bytes.length > 0) format ??= formatOf(bytes);
    if (format === 'json') whole?.push(bytes);
    else if (format === 'events' || format === 'aws-events') events?.(bytes);
    else if (format && !skipped) skip();
  });

  function abandon(): void {
    format = 'other';
    skipped = true;
    whole = events = decode = undefined;
    budget.release();
  }

  function onEvent(data: string): void {
    const value = parseJson(data);
    if (value === undefined && data.startsWith('{')) throw new Undecodable('an event is not valid JSON');
    reader.read(value);
  }

  function skip(): void {
    skipped = true;
    reader.skip?.();
  }

  function attempt(step: () => void): void {
    try {
      if (format !== 'other') step();
    } catch (error) {
      abandon();
      listener.trouble(causeOf(error));
    }
  }

  function finish(): void {
    // The last event may lack its blank line.
    if (format === 'events') events?.(Buffer.from('\n\n'));
    if (whole?.length) {
      const value = parseJson(whole.shift().toString());
      if (value === undefined) throw new Undecodable('a body is not valid JSON');
      for (const member of Array.isArray(value) ? value : [value]) reader.read(member);
    }
    reader.end?.();
  }

  return {
    write(bytes) {
      if (format !== 'other') attempt(() => decode?.(bytes));
      else if (bytes.length > 0 && !skipped) skip();
    },
    end() {
      attempt(finish);
      abandon();
    },
    abandon,
  };
}
