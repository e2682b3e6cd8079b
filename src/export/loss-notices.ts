/** Puts a session's losses into its state changes, which is how streams, sinks and the fleet learn of them. */
import { randomBytes } from 'node:crypto';
import { growingCache } from '../model/cache';
import type { Envelope, SessionView } from '../model/events';
import { describeLosses } from '../model/losses';
import type { LossLedger } from './loss-ledger';

/** More than the sessions that a daemon lists at once. */
const SESSIONS_KEPT = 2048;

type StateEnvelope = Extract<Envelope, { kind: 'state' }>;

export interface LossNotices {
  /** Adds the losses so far to a state change. Any other envelope is returned as it is. */
  stamp(this: void, envelope: Envelope): Envelope;
  /** A state change, with the states as they were, for each session that has lost more since the last call. */
  due(views: () => SessionView[]): Envelope[];
}

export function lossNotices(ledger: LossLedger): LossNotices {
  const latest = growingCache<string, StateEnvelope>(SESSIONS_KEPT);
  return {
    stamp(envelope) {
      if (envelope.kind !== 'state') return envelope;
      const { data } = envelope;
      latest.set(data.session_id, envelope);
      const losses = ledger.of(data.session_id);
      return losses ? { ...envelope, data: { ...data, session: { ...data.session, losses } } } : envelope;
    },
    due(views) {
      const changed = ledger.takeChanged().flatMap((id) => latest.get(id) ?? []);
      const present = changed.length > 0 ? views() : [];
      const time = new Date().toISOString();
      return changed.map(({ uid, data: { ref_event, ...data } }) => {
        const { members, ...session } = present.find(({ id }) => id === data.session_id) ?? data.session;
        const cause = describeLosses(ledger.of(data.session_id) ?? {});
        const event_id = `akloss-${randomBytes(6).toString('hex')}`;
        return { kind: 'state', time, uid, data: { ...data, event_id, time, cause, session } };
      });
    },
  };
}
