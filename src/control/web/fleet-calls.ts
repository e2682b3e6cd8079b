/** The calls that need only an aggregator. */
import { z } from 'zod';
import type { Alert } from '../../model/events';
import type { Fleet } from '../../model/fleet';
import type { LogRecord } from '../../model/history';
import { Refusal } from '../../model/refusal';
import { alertSearch, callsOn, id, limit, text } from './calls';

const { reading } = callsOn<{ fleet(): Fleet }>();

const source = text;
const page = z.string().max(128).optional();

export const FLEET_CALLS = {
  fleetSources: reading({}, (context) => context.fleet().sources()),
  fleetSessions: reading({ source, limit }, (context, filter) => context.fleet().sessions(filter)),
  fleetSession: reading({ source, id }, async (context, { source, id }) => {
    // An aggregator of an earlier version does not filter by session.
    const found = (await context.fleet().sessions({ source, session: id })).find(({ session }) => session.id === id);
    if (!found) throw new Refusal('not-found', `the aggregator has no session ${id} of that host`);
    return found;
  }),
  fleetEvents: reading({ source, session: id, kind: text, text, limit, page }, async (context, filter) => {
    const { records, next } = await context.fleet().query(filter);
    return {
      records: records.map(({ kind, time, json }) => ({ kind, time, data: JSON.parse(json) as unknown }) as LogRecord),
      next,
    };
  }),
  fleetAlerts: reading({ source, limit, page, ...alertSearch }, async (context, filter) => {
    const { records, next } = await context.fleet().query({ ...filter, kind: 'alert' });
    return {
      alerts: records.map((record) => ({ ...(JSON.parse(record.json) as Alert), source: record.source })),
      next,
    };
  }),
};
