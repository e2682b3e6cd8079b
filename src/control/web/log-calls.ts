/** The calls that need only a log. */
import { z } from 'zod';
import { EVENT_KINDS } from '../../export/record';
import { type History, WEIGHTS } from '../../model/history';
import { EFFECTS } from '../../model/verdict';
import { alertSearch, callsOn, id, limit, text } from './calls';

const { reading } = callsOn<{ history: History }>();

const eventQuery = {
  kinds: z.array(z.enum(EVENT_KINDS)).optional(),
  verdicts: z.array(z.enum(EFFECTS)).optional(),
  operations: z.array(z.string().max(64)).optional(),
  atLeast: z.enum(WEIGHTS).optional(),
  pid: z.int().optional(),
  call: text,
  text,
  offset: z.int().optional(),
  around: id.optional(),
  limit: limit.optional(),
};

export const LOG_CALLS = {
  story: reading({ id }, ({ history }, { id }) => history.story(id)),
  summary: reading({ id }, ({ history }, { id }) => history.summary(id)),
  events: reading({ id, ...eventQuery }, ({ history }, { id, ...query }) => history.events(id, query)),
  moment: reading({ id, event: id }, ({ history }, { id, event }) => history.moment(id, event)),
  explain: reading({ id }, ({ history }, { id }) => history.explain(id)),
  alerts: reading({ limit, ...alertSearch }, ({ history }, { limit, ...search }) => history.alerts(limit, search)),
};
