/** Turns the plaintext ring's bytes into records. */
import { addressText } from '../model/address';
import { DB_ENGINES, type QueryRefusal } from '../model/attachment';
import { EXPOSURE, PEER, RECORD, REFUSAL } from '../model/generated/bpf';
import { type CaptureRecord, CHANNELS, DIRECTIONS, RECORD_TYPES } from '../model/capture-wire';
import { FATES } from '../model/secrets';
import { memberAt, readWide } from '../model/wire';

const { at } = RECORD;

function endpointOf(peer: Buffer): string {
  const port = peer.readUInt32LE(PEER.at.port);
  const name = peer.subarray(PEER.at.name, PEER.size);
  if (!port) return `unix:${name.toString().replace(/\0.*/s, '')}`;
  const address = addressText(name.subarray(0, 16));
  return address.includes(':') ? `[${address}]:${port}` : `${address}:${port}`;
}

function refusalOf(payload: Buffer): Omit<QueryRefusal, 'pid' | 'timeNs' | 'endpoint'> {
  const text = (from: number, sizeAt: number): string =>
    payload.toString('utf8', from, from + payload.readUInt8(sizeAt));
  const engine = memberAt(DB_ENGINES, payload.readUInt8(REFUSAL.at.engine) - 1);
  const op = text(REFUSAL.at.op, REFUSAL.at.op_size);
  return {
    generation: payload.readUInt32LE(REFUSAL.at.generation),
    rule: payload.readUInt32LE(REFUSAL.at.rule),
    engine,
    op: engine === 'mongodb' ? op : op.toUpperCase(),
    table: text(REFUSAL.at.table, REFUSAL.at.table_size),
    outcome: 'refused',
  };
}

function decodeRecord(bytes: Buffer): CaptureRecord {
  const session = { slot: bytes.readUInt32LE(at.slot), serial: bytes.readUInt32LE(at.serial) };
  const origin = { pid: bytes.readUInt32LE(at.pid), timeNs: readWide(bytes, at.time_ns) };
  const type = memberAt(RECORD_TYPES, bytes.readUInt8(at.type));
  const payload = bytes.subarray(RECORD.size, RECORD.size + bytes.readUInt32LE(at.size));
  if (type === 'refusal') {
    const refusal = { ...origin, ...refusalOf(payload), endpoint: endpointOf(bytes.subarray(at.peer)) };
    return { type, session, ...origin, refusal, cookie: bytes.readBigUInt64LE(at.stream) };
  }
  if (type === 'exposure') {
    const exposure = {
      pid: origin.pid,
      fingerprint: payload.readBigUInt64LE(EXPOSURE.at.fingerprint),
      fate: memberAt(FATES, payload.readUInt32LE(EXPOSURE.at.fate)),
      comm: payload.toString('utf8', EXPOSURE.at.comm, payload.indexOf(0, EXPOSURE.at.comm)),
    };
    return { type, session, ...origin, exposure };
  }
  if (type !== 'chunk') return { type, session, ...origin };
  const channel = memberAt(CHANNELS, bytes.readUInt8(at.channel));
  const chunk = {
    ...origin,
    channel,
    stream: bytes.readBigUInt64LE(at.stream),
    direction: memberAt(DIRECTIONS, bytes.readUInt8(at.direction)),
    // A copy, so that a chunk that is kept does not keep its whole batch.
    bytes: Buffer.from(payload),
    lost: bytes.readUInt8(at.lost) !== 0,
    ...(channel === 'socket' && { endpoint: endpointOf(bytes.subarray(at.peer)) }),
  };
  return { type, session, ...origin, chunk };
}

export function decodeRecords(bytes: Buffer): CaptureRecord[] {
  const records: CaptureRecord[] = [];
  for (let rest = bytes; rest.length; rest = rest.subarray(RECORD.size + rest.readUInt32LE(at.room))) {
    records.push(decodeRecord(rest));
  }
  return records;
}
