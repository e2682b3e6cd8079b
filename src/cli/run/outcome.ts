/** What became of a launched session. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '../../control/client';
import type { Alert, SessionView, StateChange } from '../../model/events';

const ALERTS_KEPT = 10_000;
const RECENT_LIMIT = 1024;
/** How long the command's background processes get to finish before `run` returns without them. */
const GRACE_MS = 1000;

export interface Outcome {
  session: SessionView;
  alerts: Alert[];
  /** Alerts past the limit. The first of each rule and outcome is never among them. */
  alerts_omitted?: number;
  /** Why the session was killed, if it was. */
  kill_cause?: string;
}

export function kindOf({ policy_name, rule_name, outcome }: Alert): string {
  return JSON.stringify([policy_name, rule_name, outcome]);
}

async function killCauseOf(client: Client, session: SessionView): Promise<string | undefined> {
  if (session.posture !== 'killed') return undefined;
  const changes = (await client.recent('state', RECENT_LIMIT)).map(({ json }) => JSON.parse(json) as StateChange);
  return changes.find((change) => change.session_id === session.id && change.session.posture === 'killed')?.cause;
}

/** Starts gathering a session's alerts. The function returned ends that, once the command has exited. */
export async function followSession(
  client: Client,
  id: string,
  onAlert?: (alert: Alert) => void,
): Promise<() => Promise<Outcome>> {
  const alerts = new Map<string, Alert>();
  const kinds = new Set<string>();
  const omitted = new Set<string>();
  const stop = new AbortController();

  function keep({ json }: { json: string }): void {
    const alert = JSON.parse(json) as Alert;
    const key = `${alert.alert_id} ${alert.rule_name}`;
    if (alert.session_id !== id || alerts.has(key)) return;
    onAlert?.(alert);
    const isFirstOfKind = kinds.size < kinds.add(kindOf(alert)).size;
    if (isFirstOfKind || alerts.size < ALERTS_KEPT) alerts.set(key, alert);
    else omitted.add(key);
  }

  async function gather(onOpen: () => void): Promise<void> {
    for await (const event of client.stream(['alert'], stop.signal, onOpen)) keep(event);
  }

  // A host daemon may restart meanwhile. The session's count of refusals survives that, and the stream need not.
  await new Promise<void>((resolve) => void gather(resolve).then(resolve, () => resolve()));

  return async () => {
    try {
      await Promise.race([client.wait(id).catch(() => {}), delay(GRACE_MS)]);
      const { session } = await client.inspect(id);
      (await client.recent('alert', RECENT_LIMIT)).forEach(keep);
      const cause = await killCauseOf(client, session);
      return {
        session,
        alerts: [...alerts.values()],
        ...(omitted.size > 0 && { alerts_omitted: omitted.size }),
        ...(cause && { kill_cause: cause }),
      };
    } finally {
      stop.abort();
    }
  };
}

/** Why, in the policy author's words if there are any. */
export function describeRule({ rule_name, reason }: Alert): string {
  return `${rule_name}${reason.slice(`rule "${rule_name}" matched`.length)}`;
}
