/** Which alert `akctl allow` and `akctl explain` mean. */
import { firstIn, isEventId, noSuchEvent, sessionsIn } from '../../history/merge';
import type { Alert } from '../../model/events';
import type { Explanation, Recordings } from '../../model/history';
import { refuses } from '../../model/verdict';
import { inThisWorkspace, noneHere } from '../workspace';
import { findSession, type Source } from './source';

async function lastRefusalOf(log: Recordings, id: string): Promise<Alert | undefined> {
  let last: Alert | undefined;
  for await (const lines of log.lines(id, ['alert'])) {
    const alerts = lines.map((line) => (JSON.parse(line) as { data: Alert }).data);
    last = alerts.findLast(({ effect, outcome }) => refuses(effect) && outcome !== 'dry-run') ?? last;
  }
  return last;
}

async function lastRefusal(sources: Source[]): Promise<{ alert: Alert; source: Source }> {
  const here = await inThisWorkspace(await sessionsIn(sources), ({ session }) => session);
  let last: { alert: Alert; source: Source } | undefined;
  for (const { id, session, log } of here.reverse()) {
    const endedBefore = last && session.state === 'ended' && Date.parse(session.end_time) < Date.parse(last.alert.time);
    const alert = session.alerts > 0 && !endedBefore ? await lastRefusalOf(log, id) : undefined;
    if (alert && (!last || Date.parse(alert.time) > Date.parse(last.alert.time))) last = { alert, source: log };
  }
  return last ?? noneHere('refusal');
}

/** `id` is an event's, or a session's for its latest alert. With none, it is the last refusal in this workspace. */
export async function findAlert(
  sources: Source[],
  id?: string,
): Promise<{ id: string; explanation: Explanation; source: Source }> {
  const explained = async (source: Source, named: string) => ({
    id: named,
    explanation: await source.explain(named),
    source,
  });
  if (id === undefined) {
    const { alert, source } = await lastRefusal(sources);
    return explained(source, alert.alert_id);
  }
  if (!isEventId(id)) return explained((await findSession(sources, id)).source, id);
  return (await firstIn(sources, (source) => explained(source, id))) ?? noSuchEvent(id);
}
