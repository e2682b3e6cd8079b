/** A user's runs as one dashboard: those that are live through their daemons, and those that have ended from their files. */
import { existsSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { z } from 'zod';
import { socketIn } from '../../control/address';
import { type Client, connect } from '../../control/client';
import { makesChange, type OverviewAnswer } from '../../control/web/api';
import { callNamed } from '../../control/web/calls';
import { LOG_CALLS } from '../../control/web/log-calls';
import { UNDO_CALLS, type UndoContext } from '../../control/web/undo-calls';
import { unlessMissing } from '../../history/merge';
import { pastHistory } from '../../history/past-runs';
import type { Alert } from '../../model/events';
import type { Rights } from '../../model/approval';
import { Refusal } from '../../model/refusal';
import { endedRuns } from '../../model/user-store';
import { findAccount } from '../../sensors/accounts';
import { askUndo } from '../../undo/restore/ask';
import { makeException } from '../commands/allow';
import { isUnreachable } from '../daemon-link';
import { privateSockets } from '../private-sockets';
import { lastProtection } from './last-protection';

/** How often an open page asks again, while a run is live and while none is. */
const LIVE_MS = 400;
const QUIET_MS = 1500;
/** A run's daemon stops answering a moment before its files can be read. A page waits so long for them. */
const HANDOVER_MS = 10_000;
const HANDOVER_CHECK_MS = 100;

interface LiveRun {
  addr: string;
  client: Client;
  /** The ids of its sessions. */
  sessions: string[];
}

const withId = z.object({ id: z.string() });
const byId = <T extends { id: string }>(all: T[]): T[] => [...new Map(all.map((each) => [each.id, each])).values()];

/** For `catch`: a daemon that has gone meanwhile has nothing to say. */
function unlessGone(error: unknown): undefined {
  if (!isUnreachable(error)) throw error;
  return undefined;
}

function mergeRights(all: Rights[]): Rights {
  return {
    approve: Object.fromEntries(all.flatMap(({ approve }) => Object.entries(approve))),
    deny: all.flatMap(({ deny }) => deny),
    reopen: all.flatMap(({ reopen }) => reopen),
    revoke: all.flatMap(({ revoke }) => revoke),
  };
}

/** Returns the function that answers the page's calls. With `stateDir` it shows that one log. */
export function answersForRuns(stateDir?: string): (name: string, body: unknown) => Promise<unknown> {
  const uid = process.getuid?.() ?? 0;
  const clients = new Map<string, Client>();
  let live: LiveRun[] = [];
  let looking: Promise<void> | undefined;
  const history = pastHistory(stateDir === undefined ? undefined : () => (live.length > 0 ? [] : [stateDir]));

  const undoContext: UndoContext = {
    history,
    asker: () => uid,
    askUndo: async (owner, id, question) =>
      askUndo(stateDir ? [stateDir] : [], { uid: owner, gids: (await findAccount(owner))?.gids ?? [] }, id, question),
  };

  async function findLive(): Promise<LiveRun[]> {
    const sockets = stateDir === undefined ? privateSockets() : [socketIn(stateDir)];
    const addresses = sockets.filter(existsSync).map((socket) => `unix:${socket}`);
    const asked = addresses.map(async (addr) => {
      const client = clients.get(addr) ?? connect(addr);
      clients.set(addr, client);
      const sessions = (await client.sessions().catch(() => undefined))?.map(({ id }) => id);
      // Another user's run shows no session. A named directory's daemon counts before it has one.
      return sessions && (sessions.length > 0 || stateDir !== undefined) ? [{ addr, client, sessions }] : [];
    });
    const found = (await Promise.all(asked)).flat();
    for (const [addr, client] of [...clients].filter(([known]) => !addresses.includes(known))) {
      client.close();
      clients.delete(addr);
    }
    // Newest first: ids sort by the time of the start.
    return found.sort((a, b) => (a.sessions.join() < b.sessions.join() ? 1 : -1));
  }

  async function lookAgain(): Promise<void> {
    const before = live.flatMap(({ sessions }) => sessions);
    live = await findLive();
    const gone = before.filter((id) => !live.some(({ sessions }) => sessions.includes(id)));
    for (let waited = 0; gone.length > 0 && waited < HANDOVER_MS; waited += HANDOVER_CHECK_MS) {
      const ended = await history.sessions().catch(() => []);
      if (gone.every((id) => ended.some((session) => session.id === id))) return;
      await pause(HANDOVER_CHECK_MS);
    }
  }

  const look = (): Promise<void> => (looking ??= lookAgain().finally(() => (looking = undefined)));

  /** A run that ends during the call leaves its files to answer. */
  async function ofAll<T>(name: string, body: unknown): Promise<T[]> {
    const answers = await Promise.all(live.map(({ client }) => client.page<T>(name, body).catch(unlessGone)));
    if (answers.includes(undefined)) await look();
    return answers.filter((answer) => answer !== undefined);
  }

  async function overview(): Promise<OverviewAnswer> {
    await look();
    const runs = await ofAll<OverviewAnswer>('overview', {});
    const sessions = byId([...(await history.sessions()), ...runs.flatMap((run) => run.sessions)]);
    // A dry run's session can reach this page, so its word holds for all of it.
    const read_only = runs.map(({ viewer }) => viewer.read_only).find(Boolean);
    return {
      viewer: { server: 'akctl', uid, sees_all: uid === 0, fleet: false, read_only },
      status: runs[0]?.status,
      sessions: sessions.sort((a, b) => (a.id < b.id ? -1 : 1)),
      approvals: byId(runs.flatMap(({ approvals }) => approvals)),
      grants: byId(runs.flatMap(({ grants }) => grants)),
      rights: mergeRights(runs.map(({ rights }) => rights)),
    };
  }

  async function alerts(body: unknown): Promise<Alert[]> {
    const fromLive = await ofAll<Alert[]>('alerts', body);
    const all = [...(await LOG_CALLS.alerts.answer({ history }, body)), ...fromLive.flat()];
    const { limit } = body as { limit: number };
    return all.sort((a, b) => a.time.localeCompare(b.time)).slice(Math.max(0, all.length - limit));
  }

  /** Asks the live runs in turn, and then the files. */
  async function ofFirst(name: string, body: unknown): Promise<unknown> {
    for (const { client } of live) {
      const answer = await client
        .page(name, body)
        .catch((error: unknown) => (isUnreachable(error) ? look() : unlessMissing(error)));
      if (answer !== undefined) return answer;
    }
    if (Object.hasOwn(LOG_CALLS, name)) return callNamed(LOG_CALLS, name).answer({ history }, body);
    if (Object.hasOwn(UNDO_CALLS, name)) return callNamed(UNDO_CALLS, name).answer(undoContext, body);
    throw new Refusal('conflict', 'no run that is still live knows of this');
  }

  async function exception(body: unknown, print: boolean): Promise<unknown> {
    const { data } = withId.safeParse(body);
    if (!data) throw new Refusal('invalid', 'id: expected the id of an alert');
    const place = stateDir === undefined ? {} : live[0] ? { addr: live[0].addr } : { stateDir };
    return (await makeException(data.id, { ...place, print })).exception;
  }

  return async (name, body) => {
    await looking;
    const forbidden = makesChange(name) && (await overview()).viewer.read_only;
    if (forbidden) throw new Refusal('forbidden', forbidden);
    switch (name) {
      case 'revision':
        return pause(live.length > 0 ? LIVE_MS : QUIET_MS, 0);
      case 'overview':
        return overview();
      case 'alerts':
        return alerts(body);
      case 'protection':
        return (await ofAll(name, body))[0] ?? lastProtection(stateDir === undefined ? endedRuns() : [stateDir]);
      case 'exception':
      case 'allow':
        return exception(body, name === 'exception');
      default:
        return ofFirst(name, body);
    }
  };
}
