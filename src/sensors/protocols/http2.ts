import { native } from '../../../native/binding';
import { type Body, openBody } from './body';
import { Input, type Reading } from './input';
import { Undecodable } from './limits';
import { type Head, keepHeader, type Listener } from './listener';

export const CLIENT_PREFACE = Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n');
export const FRAME_HEADER = 9;

const TYPE = { data: 0, headers: 1, reset: 3, settings: 4, promise: 5, continuation: 9 };
const FLAG = { endStream: 1, endHeaders: 4, padded: 8, priority: 0x20 };
/** The size that the peers agree on travels in the other direction, so any up to this one is accepted. */
const TABLE_LIMIT = 256 * 1024;
/** Before and after decompression. */
const HEADER_LIMIT = 256 * 1024;
const TOO_LARGE = `HTTP/2 headers are over ${HEADER_LIMIT} bytes`;
/** A reset travels in the other direction, unseen, so past this number the oldest body is taken to be dead. */
const OPEN_LIMIT = 128;

interface Frame {
  type: number;
  flags: number;
  stream: number;
  payload: Buffer;
}

/** Whether this is the header of a SETTINGS frame with settings in it, as a server sends first. */
export function isSettings(header: Buffer): boolean {
  if (header.length < FRAME_HEADER) return false;
  const length = header.readUIntBE(0, 3);
  return header[3] === TYPE.settings && header.readUIntBE(4, 5) === 0 && length % 6 === 0 && length < 256;
}

function* readFrame(input: Input): Reading<Frame> {
  const header = yield* input.take(FRAME_HEADER);
  const [type, flags] = [header.readUInt8(3), header.readUInt8(4)];
  let payload = yield* input.take(header.readUIntBE(0, 3));
  if (flags & FLAG.padded && [TYPE.data, TYPE.headers, TYPE.promise].includes(type)) {
    const padding = payload.readUInt8();
    if (padding >= payload.length) throw new Undecodable('an HTTP/2 frame is malformed');
    payload = payload.subarray(1, payload.length - padding);
  }
  return { type, flags, stream: header.readUInt32BE(5) & 0x7fffffff, payload };
}

function* readHeaderBlock(input: Input, first: Frame, { budget }: Listener): Reading<Buffer> {
  const block = new Input(budget);
  const priority = first.flags & FLAG.priority ? 5 : 0;
  block.push(first.payload.subarray(first.type === TYPE.promise ? 4 : priority));
  for (let frame = first; ; block.push(frame.payload)) {
    if (block.length > HEADER_LIMIT) throw new Undecodable(TOO_LARGE);
    if (frame.flags & FLAG.endHeaders) return block.shift();
    frame = yield* readFrame(input);
    if (frame.type !== TYPE.continuation) throw new Undecodable('HTTP/2 headers are cut short');
  }
}

/** Reads one direction of an HTTP/2 connection, from its first frame on. */
export function* readHttp2(input: Input, listener: Listener): Reading {
  listener.recognised('h2');
  const decoder = new native.HeaderDecoder(TABLE_LIMIT);
  const bodies = new Map<number, Body>();
  const close = (stream: number, how: 'end' | 'abandon'): void => {
    bodies.get(stream)?.[how]();
    bodies.delete(stream);
  };

  for (;;) {
    const frame = yield* readFrame(input);
    const { type, stream } = frame;
    if (type === TYPE.headers || type === TYPE.promise) {
      const fields = decoder.decode(yield* readHeaderBlock(input, frame, listener), HEADER_LIMIT);
      if (!fields) throw new Undecodable(TOO_LARGE);
      const head: Head = { stream };
      for (const { name, value } of fields) keepHeader(head, name, value);
      const { status } = head;
      if (type === TYPE.promise || (status && status < 200)) continue;
      // Anything else is a trailer.
      if (status ?? head.path) {
        close(stream, 'abandon');
        bodies.set(stream, openBody(head, listener));
      }
      const [oldest = stream] = bodies.keys();
      if (bodies.size > OPEN_LIMIT) close(oldest, 'abandon');
    } else if (type === TYPE.data) bodies.get(stream)?.write(frame.payload);
    else if (type === TYPE.reset) close(stream, 'abandon');
    if (type <= TYPE.headers && frame.flags & FLAG.endStream) close(stream, 'end');
  }
}
