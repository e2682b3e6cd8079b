/** Keeps the policies of users and repositories in force as their sessions begin and their files change. */
import type { Snapshot } from '../actors/session/snapshot';
import type { Log } from '../model/log';
import { ownRoots } from '../policy/match/path';
import type { Generations } from '../reload/generations';
import type { Whereabouts } from '../sessions/local-folders';

const POLL_MS = 1000;
const AFTER_FAILURE_MS = 30_000;

/** None until the session is identified. */
export function whereaboutsOf({ context: { session, profile } }: Snapshot): Whereabouts[] {
  if (!profile) return [];
  const roots = ownRoots(profile.roots);
  const homes = roots.filter(({ kind }) => kind === 'home').map(({ path }) => path);
  const workspace = roots.find(({ kind }) => kind === 'workspace')?.path;
  return [{ uid: session.uid, gids: profile.gids, homes, workspace }];
}

/** `soon` looks without waiting for the next poll. */
export function watchLocalPolicies(generations: Generations, log: Log): { soon(): void; stop(): void } {
  let timer: NodeJS.Timeout | undefined;
  let [stopped, busy, again] = [false, false, false];
  function lookIn(ms: number): void {
    clearTimeout(timer);
    if (!stopped) timer = setTimeout(() => void look(), ms);
  }
  async function look(): Promise<void> {
    [busy, again] = [true, false];
    let pause = POLL_MS;
    await generations.followLocal().catch((error: Error) => {
      log.error({}, `${error.message}. The previous rules stay in force`);
      pause = AFTER_FAILURE_MS;
    });
    busy = false;
    lookIn(again ? 0 : pause);
  }
  lookIn(0);
  return {
    soon: () => (busy ? void (again = true) : lookIn(0)),
    stop() {
      stopped = true;
      clearTimeout(timer);
    },
  };
}
