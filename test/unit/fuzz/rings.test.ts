/** The kernel writes a record's header, and the session chooses the text that follows it. */
import { isIP } from 'node:net';
import { encode } from 'dns-packet';
import fc from 'fast-check';
import { EVENT, IDENTITY, PEER, RECORD, REFUSAL, STEP } from '../../../src/model/generated/bpf';
import { RECORD_TYPES } from '../../../src/model/capture-wire';
import { ACTIONS } from '../../../src/model/operation';
import type { Struct } from '../../../src/kernel-maps/mirrors';
import { EVENT_TYPES, FORMS } from '../../../src/model/wire';
import { decodeRecords } from '../../../src/capture/decoder';
import { parseDnsAnswer } from '../../../src/sensors/name-service';
import { decodeEvents } from '../../../src/sensors/ring-decoder';
import { damaged, fuzz, IN_PLACE } from './mutate';

const ANSWER = encode({
  type: 'response',
  questions: [{ type: 'A', name: 'www.example.com' }],
  answers: [
    { type: 'CNAME', name: 'www.example.com', data: 'example.com' },
    { type: 'A', name: 'example.com', ttl: 60, data: '192.0.2.1' },
    { type: 'TXT', name: 'example.com', data: 'text' },
    { type: 'AAAA', name: 'example.com', ttl: 60, data: '2001:db8::1' },
  ],
});

function pack({ size, at, sizes }: Struct, values: Record<string, number>, ...tail: Buffer[]): Buffer {
  const bytes = Buffer.alloc(size);
  for (const [field, value] of Object.entries(values)) bytes.writeUIntLE(value, at[field], sizes[field]);
  return Buffer.concat([bytes, ...tail]);
}

function event(type: string, action: string, form: string, resource: Buffer, list: Buffer): Buffer {
  const index = (names: readonly string[], name: string) => names.indexOf(name);
  const kinds = { type: index(EVENT_TYPES, type), action: index(ACTIONS, action), form: index(FORMS, form) };
  const sizes = { resource_size: resource.length, other_size: resource.length, list_size: list.length };
  return pack(EVENT, { ...kinds, ...sizes }, resource, resource, list);
}

const events = (text: Buffer, answer: Buffer) => [
  event('start', 'exec', 'text', text, pack(IDENTITY, {})),
  event('operation', 'exec', 'text', text, text),
  event('operation', 'connect', 'unix', text, text),
  event('operation', 'connect', 'address', Buffer.concat([text], 16), text),
  event('answer', 'resolve', 'text', text, answer),
  event('step', 'write', 'text', text, pack(STEP, {})),
];

function record(type: (typeof RECORD_TYPES)[number], peer: Buffer, payload: Buffer): Buffer {
  const bytes = pack(
    RECORD,
    { type: RECORD_TYPES.indexOf(type), channel: 2, size: payload.length, room: payload.length },
    payload,
  );
  Buffer.concat([peer], PEER.size).copy(bytes, RECORD.at.peer);
  return bytes;
}

function records(text: Buffer): Buffer[] {
  const refusal = pack(REFUSAL, { engine: 1, op_size: REFUSAL.sizes.op, table_size: REFUSAL.sizes.table });
  text.copy(refusal, REFUSAL.at.op);
  return [
    record('chunk', text, text),
    record('refusal', Buffer.concat([Buffer.alloc(4), text]), refusal),
    record('code', text, Buffer.alloc(0)),
  ];
}

const TEXT = Buffer.from('/usr/bin/git\0push\0é\0');
const short = (valid: Buffer) => damaged(valid).map((bytes) => bytes.subarray(0, 4096));

test('a damaged DNS answer gives real addresses or nothing', () => {
  const counts = new Set<number | undefined>();
  fuzz(damaged(ANSWER), 1000, (bytes) => {
    const answer = parseDnsAnswer(bytes);
    counts.add(answer?.answers.length);
    expect(answer?.answers.filter(({ ip, ttl }) => !isIP(ip) || !(ttl >= 0)) ?? []).toEqual([]);
  });
  expect([...counts]).toEqual(expect.arrayContaining([undefined, 1, 2]));
});

test("no text of a session's costs its own record or the next", () => {
  fuzz(fc.tuple(short(TEXT), short(ANSWER)), 500, ([text, answer]) => {
    const decoded = [
      ...decodeEvents(Buffer.concat(events(text, answer)), 0),
      ...decodeRecords(Buffer.concat(records(text))),
    ];
    expect(decoded.map(({ type }) => type).join(' ')).toBe(
      'start operation operation operation answer step chunk refusal code',
    );
  });
});

test.each([
  ['event', events(TEXT, ANSWER), (bytes: Buffer) => decodeEvents(bytes, 0)],
  ['plaintext', records(TEXT), decodeRecords],
])('a damaged header on the %s ring is decoded, or refused for a value out of range', (_, valid, decode) => {
  fuzz(damaged(Buffer.concat(valid), IN_PLACE), 500, (bytes) => {
    try {
      JSON.stringify(decode(bytes), (_, value) => (typeof value === 'bigint' ? `${value}` : value));
    } catch (error) {
      expect(String(error)).toMatch(/^(RangeError|Error: ipaddr)/);
    }
  });
});
