/** The fleet's pages, served by the aggregator itself. They change nothing. */
import { setTimeout as pause } from 'node:timers/promises';
import type { OverviewAnswer } from '../control/web/api';
import { callNamed } from '../control/web/calls';
import { FLEET_CALLS } from '../control/web/fleet-calls';
import { listen, type Listener, type Place } from '../control/web/listener';
import { NO_APPROVALS } from '../model/dashboard';
import type { Fleet } from '../model/fleet';

/** How often an open page asks again. */
const REFRESH_MS = 2000;

const OVERVIEW: OverviewAnswer = {
  viewer: { server: 'aggregator', uid: -1, sees_all: true, fleet: true },
  sessions: [],
  ...NO_APPROVALS,
};

export function serveFleetPages(fleet: Fleet, place: Place): Promise<Listener> {
  async function answer(name: string, _caller: unknown, body: unknown): Promise<unknown> {
    if (name === 'revision') return pause(REFRESH_MS, 0, { ref: false });
    if (name === 'overview') return OVERVIEW;
    return callNamed(FLEET_CALLS, name).answer({ fleet: () => fleet }, body);
  }
  return listen({ command: 'akctl fleet ui', answer }, place);
}
