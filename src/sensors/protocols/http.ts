/** Tells which HTTP a stream speaks. */
import { isTlsRecord, readHttp1, START_LINE } from './http1';
import { CLIENT_PREFACE, FRAME_HEADER, isSettings, readHttp2 } from './http2';
import type { Input, Reading } from './input';
import { Undecodable } from './limits';
import type { Listener, Protocol } from './listener';

const START_WINDOW = 2048;

/**
 * Whether a chunk starts a connection or an HTTP/1.1 message, so that reading can begin afresh there. No chunk from
 * inside a message of a model does: JSON cannot hold a bare CRLF.
 */
export function startsAfresh(bytes: Buffer, spoken?: Protocol): boolean {
  if (spoken === 'http/1.1' && isSettings(bytes)) return true;
  if (CLIENT_PREFACE.equals(bytes.subarray(0, CLIENT_PREFACE.length))) return true;
  return START_LINE.exec(bytes.toString('latin1', 0, START_WINDOW))?.[0].endsWith('\n') ?? false;
}

/** Reads one direction of a connection. `inRequestBody` is told while an HTTP/1.1 request is partly sent. */
export function* readHttp(input: Input, listener: Listener, inRequestBody: (inside: boolean) => void): Reading {
  for (;;) {
    const start = yield* input.peek(FRAME_HEADER);
    // A tunnel through an https:// proxy. The connection inside it is captured as one of its own.
    if (isTlsRecord(start)) return yield* input.pass(Infinity);
    if (isSettings(start)) return yield* readHttp2(input, listener);
    if (start.equals(CLIENT_PREFACE.subarray(0, FRAME_HEADER))) {
      yield* input.pass(CLIENT_PREFACE.length);
      return yield* readHttp2(input, listener);
    }
    if (!/^([A-Z]{3,7} |HTTP\/1)/.test(start.toString('latin1'))) {
      throw new Undecodable('a connection is not HTTP, or was joined too late');
    }
    yield* readHttp1(input, listener, inRequestBody);
  }
}
