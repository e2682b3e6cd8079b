import type { Budget } from './limits';

/** All that is kept of a message's headers. Credentials travel in the others, and in the query. */
export interface Head {
  /** Without its query. Absent on a response. */
  path?: string;
  /** Absent on a request. */
  status?: number;
  /** In HTTP/2, the number that a request shares with its response. */
  stream?: number;
  contentType?: string;
  contentEncoding?: string;
}

/** Takes the JSON values of one body, or of one direction of a WebSocket. */
export interface Reader<Value = unknown> {
  read(value: Value): void;
  /** The body holds something other than JSON values, and is skipped. */
  skip?(): void;
  end?(): void;
}

export type Protocol = 'http/1.1' | 'h2' | 'mcp' | 'database';

/** What a protocol parser reports to. */
export interface Listener {
  budget: Budget;
  /** The stream has proved to be of a protocol that is read. */
  recognised(protocol: Protocol): void;
  open(head: Head): Reader;
  /** One message was lost; the stream goes on. A parser that cannot go on throws instead. */
  trouble(cause: string): void;
}

const VALUE_LIMIT = 1024;

/** Copies a header into `head` if it is one of those that are kept. `name` is in lower case. */
export function keepHeader(head: Head, name: string, whole: string): void {
  const value = whole.slice(0, VALUE_LIMIT);
  if (name === ':path') head.path = value.split('?', 1)[0];
  else if (name === ':status') head.status = Number(value);
  else if (name === 'content-type') head.contentType = value.toLowerCase();
  else if (name === 'content-encoding') head.contentEncoding = value.toLowerCase();
}
