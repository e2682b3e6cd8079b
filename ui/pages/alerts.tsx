import type { JSX } from 'preact';
import { PAGE_LIMIT } from '../../src/model/history';
import { count } from '../../src/model/wording';
import { useAnswer } from '../live';
import type { Overview } from '../overview';
import { AlertBrowser, useAlertSearch } from '../parts/alert-browser';
import { Explanation } from '../parts/explanation';
import { Problem } from '../parts/notice';
import { href } from '../route';

export function Alerts({ overview: { sessions } }: { overview: Overview }): JSX.Element {
  const total = sessions.reduce((sum, { alerts }) => sum + alerts, 0);
  const search = useAlertSearch();
  const { data, error } = useAnswer('alerts', { limit: PAGE_LIMIT, ...search.request }, total);
  const users = new Map(sessions.map(({ id, user }) => [id, user]));
  return (
    <>
      <h1>Alerts</h1>
      <Problem error={error} />
      {data && (
        <AlertBrowser
          alerts={data.toReversed()}
          search={search}
          note={
            data.length === PAGE_LIMIT && total > PAGE_LIMIT
              ? `The newest ${count(PAGE_LIMIT)} of ${count(total)}`
              : undefined
          }
          place={({ session_id }) => users.get(session_id)}
          detail={(alert) => (
            <>
              <a class="aside-link" href={href('sessions', alert.session_id, alert.alert_id)}>
                Show in its session
              </a>
              <Explanation of={alert} version={sessions.find(({ id }) => id === alert.session_id)?.records} />
            </>
          )}
        />
      )}
    </>
  );
}
