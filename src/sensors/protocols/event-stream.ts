/** AWS's binary event stream, in which Bedrock sends its replies. */
import type { EventStreamCodec } from '@smithy/eventstream-codec';
import type { Input, Reading } from './input';
import { fieldsOf, parseJson, stringOf } from './json';
import { Undecodable } from './limits';

/** A message begins with its whole length. */
const LENGTH_BYTES = 4;

/** The library is loaded with the first such stream, since most daemons never meet one. */
function openCodec(): EventStreamCodec {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const library = require('@smithy/eventstream-codec') as { EventStreamCodec: typeof EventStreamCodec };
  return new library.EventStreamCodec(
    (bytes) => Buffer.from(bytes as Uint8Array).toString(),
    (text) => Buffer.from(text),
  );
}

function jsonIn(bytes: Buffer): unknown {
  const value = parseJson(bytes.toString());
  if (value === undefined) throw new Undecodable('an event is not valid JSON');
  return value;
}

/** Hands over each event as `{ [its type]: payload }`. A `chunk` wraps an event of the model's vendor, and is unwrapped. */
export function* readEventStream(input: Input, receive: (value: unknown) => void): Reading {
  const codec = openCodec();
  for (;;) {
    const length = (yield* input.peek(LENGTH_BYTES)).readUInt32BE();
    const { headers, body } = codec.decode(yield* input.take(length));
    const type = stringOf(headers[':event-type']?.value);
    const payload = type && jsonIn(Buffer.from(body));
    if (!type) receive({ error: true });
    else if (type !== 'chunk') receive({ [type]: payload });
    else receive(jsonIn(Buffer.from(stringOf(fieldsOf(payload).bytes) ?? '', 'base64')));
  }
}
