import { type Body, openBody } from './body';
import type { Input, Reading } from './input';
import { Undecodable } from './limits';
import { type Head, keepHeader, type Listener } from './listener';
import { readWebSocket } from './websocket';

const LINE_LIMIT = 64 * 1024;
const SWITCHING_PROTOCOLS = 101;

/** The first line of a request, with its method and target, or of a response, with its status. */
export const START_LINE = /^(?:([A-Z]{3,7}) (\S+) HTTP\/1\.[01]|HTTP\/1\.[01] (\d{3})(?: [^\r\n]*)?)(?:\r\n|$)/;

interface Message {
  head: Head;
  length?: number;
  chunked: boolean;
  upgrade: boolean;
}

function* readLine(input: Input): Reading<string> {
  return (yield* input.line(LINE_LIMIT)).toString('latin1');
}

function* readHead(input: Input, listener: Listener): Reading<Message> {
  const [start, , target, status] = START_LINE.exec(yield* readLine(input)) ?? [];
  if (!start) throw new Undecodable('an HTTP message has no start line');
  listener.recognised('http/1.1');
  const message: Message = { head: {}, chunked: false, upgrade: false };
  keepHeader(message.head, target ? ':path' : ':status', target ?? status ?? '');
  for (let line; (line = yield* readLine(input));) {
    const colon = line.indexOf(':');
    if (colon < 1) throw new Undecodable('an HTTP header is malformed');
    const [name, value] = [line.slice(0, colon).toLowerCase(), line.slice(colon + 1).trim()];
    keepHeader(message.head, name, value);
    if (name === 'transfer-encoding') message.chunked = /chunked$/i.test(value);
    else if (name === 'upgrade') message.upgrade = /^websocket$/i.test(value);
    else if (name === 'content-length') {
      if (!/^\d{1,15}$/.test(value)) throw new Undecodable('an HTTP length is malformed');
      message.length = Number(value);
    }
  }
  return message;
}

function* readChunks(input: Input, body: Body): Reading {
  for (;;) {
    const [digits] = /^[\da-f]{1,12}(?=$|[; ])/i.exec(yield* readLine(input)) ?? [];
    if (!digits) throw new Undecodable('an HTTP chunk has no size');
    const size = parseInt(digits, 16);
    if (size === 0) break;
    yield* input.pass(size, body.write);
    if (yield* readLine(input)) throw new Undecodable('an HTTP chunk is longer than it says');
  }
  // Trailers.
  while (yield* readLine(input));
}

/** One direction does not show whether the server agreed to upgrade; what follows does. No frame starts with a letter. */
function* goesOnAsHttp(input: Input): Reading<boolean> {
  return /^[A-Z]{3}/.test((yield* input.peek(3)).toString('latin1'));
}

/** Whether these three bytes begin a TLS record: a content type, and then a version. */
export function isTlsRecord([type = 0, major, minor = 0]: Buffer): boolean {
  return type >= 20 && type <= 23 && major === 3 && minor <= 4;
}

/** Reads the requests, or the responses, of an HTTP/1.1 connection. Returns when a WebSocket closes or a tunnel opens. */
export function* readHttp1(input: Input, listener: Listener, inRequestBody: (inside: boolean) => void): Reading {
  while (!isTlsRecord(yield* input.peek(3))) {
    const { head, length, chunked, upgrade } = yield* readHead(input, listener);
    const { status } = head;
    if (upgrade && (status ? status === SWITCHING_PROTOCOLS : !(yield* goesOnAsHttp(input)))) {
      return yield* readWebSocket(input, head, listener);
    }
    if (status && (status < 200 || status === 204 || status === 304)) continue;
    const body = openBody(head, listener);
    inRequestBody(!status);
    if (chunked) yield* readChunks(input, body);
    else yield* input.pass(length ?? (status ? Infinity : 0), body.write);
    inRequestBody(false);
    body.end();
  }
}
