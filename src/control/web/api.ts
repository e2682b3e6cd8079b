/** The dashboard's calls, as a daemon answers them. */
import { z } from 'zod';
import { type ApprovalsPage, NO_APPROVALS, type Protection, type Viewer } from '../../model/dashboard';
import type { Fleet } from '../../model/fleet';
import type { History, RecordedSession } from '../../model/history';
import { ORDER_NAMES } from '../../model/orders';
import { Refusal } from '../../model/refusal';
import { type Caller, changer, rulesFor, sees } from '../access';
import { backendFix } from '../lsm';
import type { DaemonStatus } from '../ports';
import { allowAlert, giveOrder, type Services, statusWithLosses } from '../services';
import { callNamed, callsOn, id } from './calls';
import { FLEET_CALLS } from './fleet-calls';
import { LOG_CALLS } from './log-calls';
import type { Revisions } from './revisions';
import { UNDO_CALLS, type UndoContext } from './undo-calls';

interface Asker {
  services: Services;
  caller: Caller;
  /** Absent for a call that comes through the socket. */
  revisions?: Revisions;
}

interface Context extends Asker, UndoContext {
  history: History;
  fleet(): Fleet;
}

/** What every page is given. */
export interface OverviewAnswer extends ApprovalsPage {
  viewer: Viewer;
  /** Absent where no daemon is running. */
  status?: DaemonStatus;
  sessions: RecordedSession[];
}

const DRY_RUN = 'a dry run cannot keep sessions away from the dashboard, so it is read-only. Use akctl';

const { reading, changing } = callsOn<Context>();

/** Why no token may change anything, if that is so. */
function readOnly({ ports }: Services): string | undefined {
  return ports.status().dry_run ? DRY_RUN : undefined;
}

function viewer({ services, caller }: Context): Viewer {
  const fleet = caller.seesAll && services.ports.fleet?.() !== undefined;
  return { server: 'daemon', uid: caller.uid ?? -1, sees_all: caller.seesAll, fleet, read_only: readOnly(services) };
}

function fleetFor({ services, caller }: Asker): Fleet {
  if (!caller.seesAll) throw new Refusal('forbidden', 'only root and the group agentknox see the fleet');
  const found = services.ports.fleet?.();
  if (!found) throw new Refusal('conflict', 'this daemon has no aggregatorAddr');
  return found;
}

const terms = z.union([
  z.strictObject({ scope: z.enum(['once', 'session', 'workspace']) }),
  z.strictObject({ scope: z.literal('timed'), seconds: z.number() }),
]);

async function approvalsFor({ services, caller }: Context): Promise<ApprovalsPage> {
  const { approvals, grants } = await services.ports.approvals.list(caller);
  const { uid } = caller;
  const mayAct = uid !== undefined && !readOnly(services) && approvals.length + grants.length > 0;
  return { approvals, grants, rights: mayAct ? await services.ports.approvals.rights(uid) : NO_APPROVALS.rights };
}

const API = {
  ...LOG_CALLS,
  ...FLEET_CALLS,
  ...UNDO_CALLS,
  revision: reading({ known: z.int() }, ({ revisions, caller }, { known }) => revisions?.next(caller, known) ?? known),
  overview: reading({}, async (context): Promise<OverviewAnswer> => ({
    viewer: viewer(context),
    status: statusWithLosses(context.services),
    sessions: await context.history.sessions(),
    ...(await approvalsFor(context)),
  })),
  policies: reading({}, async ({ services, history, caller }) => ({
    rules: rulesFor(caller, services.ports),
    charts: services.ports.charts(),
    hits: await history.hits(),
  })),
  /** Null where no daemon runs or has run. */
  protection: reading({}, ({ services }): Protection | null => {
    const { backend, dry_run, canary } = services.ports.status();
    return { backend, dry_run, fix: backendFix(canary) };
  }),
  /** What `allow` would put in force. */
  exception: reading({ id }, async ({ services, history }, { id }) =>
    services.ports.draftException(await history.explain(id)),
  ),
  allow: changing({ id }, ({ services, caller }, { id }) => allowAlert(services, caller, id)),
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
export type CallName = keyof Api;
export type RequestOf<Name extends CallName> = NonNullable<Api[Name]['request']>;
export type AnswerOf<Name extends CallName> = Awaited<ReturnType<Api[Name]['answer']>>;

export function makesChange(name: string): boolean {
  return callNamed<Context>(API, name).changes;
}

export async function answerCall(asker: Asker, name: string, body: unknown): Promise<unknown> {
  const { services, caller, revisions } = asker;
  const call = callNamed<Context>(API, name);
  const forbidden = call.changes && readOnly(services);
  if (forbidden) throw new Refusal('forbidden', forbidden);
  const history = services.ports.history((uid) => sees(caller, uid));
  const undo = {
    askUndo: services.ports.askUndo,
    asker: (changes: boolean) => (changes ? changer(caller) : caller.peer)?.uid,
  };
  const result = await call.answer({ ...asker, ...undo, history, fleet: () => fleetFor(asker) }, body);
  if (call.changes) revisions?.touch();
  return result;
}
