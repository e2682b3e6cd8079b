/** The dashboard's calls. Each is `POST /api/<name>` with a JSON object, and answers with JSON. */
import { z } from 'zod';
import { EVENT_KINDS } from '../../export/record';
import type { ApprovalsPage, Viewer } from '../../model/dashboard';
import type { Alert } from '../../model/events';
import type { Fleet } from '../../model/fleet';
import { type History, PAGE_LIMIT, WEIGHTS } from '../../model/history';
import { ORDER_NAMES } from '../../model/orders';
import { Refusal } from '../../model/refusal';
import { EFFECTS } from '../../model/verdict';
import { type Caller, changer, sees } from '../access';
import { giveOrder, type Services, statusWithLosses } from '../services';
import type { Revisions } from './revisions';

export interface Context {
  services: Services;
  caller: Caller;
  revisions: Revisions;
}

export interface Call<Request, Answer> {
  /** For its type alone. */
  request?: Request;
  changes: boolean;
  answer(context: Context, body: unknown): Promise<Answer>;
}

const DRY_RUN = 'a dry run cannot keep sessions away from the dashboard, so it is read-only. Use akctl';

function reading<Shape extends z.ZodRawShape, Answer>(
  shape: Shape,
  answer: (context: Context, request: z.output<z.ZodObject<Shape>>) => Answer | Promise<Answer>,
): Call<z.input<z.ZodObject<Shape>>, Answer> {
  const schema = z.strictObject(shape);
  return {
    changes: false,
    async answer(context, body) {
      const parsed = schema.safeParse(body);
      if (parsed.success) return answer(context, parsed.data as z.output<z.ZodObject<Shape>>);
      const faults = parsed.error.issues.map(({ path, message }) => [...path, message].join(': '));
      throw new Refusal('invalid', faults.join('; '));
    },
  };
}

const changing: typeof reading = (shape, answer) => ({ ...reading(shape, answer), changes: true });

/** Why no token may change anything, if that is so. */
export function readOnly({ ports }: Services): string | undefined {
  return ports.status().dry_run ? DRY_RUN : undefined;
}

function history({ services, caller }: Context): History {
  return services.ports.history((uid) => sees(caller, uid));
}

function viewer({ services, caller }: Context): Viewer {
  const fleet = caller.seesAll && services.ports.fleet?.() !== undefined;
  return { uid: caller.uid ?? -1, sees_all: caller.seesAll, fleet, read_only: readOnly(services) };
}

function fleet({ services, caller }: Context): Fleet {
  if (!caller.seesAll) throw new Refusal('forbidden', 'only root and the group agentknox see the fleet');
  const found = services.ports.fleet?.();
  if (!found) throw new Refusal('conflict', 'this daemon has no aggregatorAddr');
  return found;
}

const id = z.string().max(128);
const limit = z.int().min(0).max(PAGE_LIMIT);

const source = z.string().max(1024).optional();

const alertSearch = { text: z.string().max(1024).optional(), outcomes: z.array(z.string().max(64)).optional() };

const terms = z.union([
  z.strictObject({ scope: z.enum(['once', 'session', 'workspace']) }),
  z.strictObject({ scope: z.literal('timed'), seconds: z.number() }),
]);

const eventQuery = {
  kinds: z.array(z.enum(EVENT_KINDS)).optional(),
  verdicts: z.array(z.enum(EFFECTS)).optional(),
  atLeast: z.enum(WEIGHTS).optional(),
  pid: z.int().optional(),
  text: z.string().max(1024).optional(),
  offset: z.int().optional(),
  around: id.optional(),
  limit: limit.optional(),
};

async function approvalsFor({ services, caller }: Context): Promise<ApprovalsPage> {
  const { approvals, grants } = await services.ports.approvals.list(caller);
  const { uid } = caller;
  const mayAct = uid !== undefined && !readOnly(services) && approvals.length + grants.length > 0;
  const rights = mayAct
    ? await services.ports.approvals.rights(uid)
    : { approve: {}, deny: [], reopen: [], revoke: [] };
  return { approvals, grants, rights };
}

export const API = {
  revision: reading({ known: z.int() }, ({ revisions, caller }, { known }) => revisions.next(caller, known)),
  overview: reading({}, async (context) => ({
    viewer: viewer(context),
    status: statusWithLosses(context.services),
    sessions: await history(context).sessions(),
    ...(await approvalsFor(context)),
  })),
  story: reading({ id }, (context, { id }) => history(context).story(id)),
  events: reading({ id, ...eventQuery }, (context, { id, ...query }) => history(context).events(id, query)),
  moment: reading({ id, event: id }, (context, { id, event }) => history(context).moment(id, event)),
  explain: reading({ id }, (context, { id }) => history(context).explain(id)),
  alerts: reading({ limit, ...alertSearch }, (context, { limit, ...search }) => history(context).alerts(limit, search)),
  policies: reading({}, async (context) => ({
    rules: context.services.ports.rules(),
    charts: context.services.ports.charts(),
    hits: await history(context).hits(),
  })),
  fleetSources: reading({}, (context) => fleet(context).sources()),
  fleetSessions: reading({ source, limit }, (context, filter) => fleet(context).sessions(filter)),
  fleetAlerts: reading({ source, limit, page: z.string().optional(), ...alertSearch }, async (context, filter) => {
    const { records, next } = await fleet(context).query({ ...filter, kind: 'alert' });
    return {
      alerts: records.map((record) => ({ ...(JSON.parse(record.json) as Alert), source: record.source })),
      next,
    };
  }),
  approve: changing({ id, terms }, ({ services, caller }, { id, terms }) =>
    services.ports.approvals.approve(id, terms, changer(caller)),
  ),
  deny: changing({ id }, ({ services, caller }, { id }) => services.ports.approvals.deny(id, changer(caller))),
  reopen: changing({ id }, ({ services, caller }, { id }) => services.ports.approvals.reopen(id, changer(caller))),
  revoke: changing({ id }, ({ services, caller }, { id }) => services.ports.approvals.revoke(id, changer(caller))),
  order: changing({ id, verb: z.enum(ORDER_NAMES) }, (context, { id, verb }) =>
    giveOrder(context.services, context.caller, verb, id),
  ),
};

export type Api = typeof API;
