/** What a user can do about an alert: decide its approval, or make a lasting exception. */
import type { JSX } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { Alert } from '../../src/model/events';
import { prose } from '../../src/model/wording';
import { call } from '../api';
import { useAnswer } from '../live';
import { OverviewContext } from '../overview';
import { href } from '../route';
import { Action } from './action';
import { Badge } from './badge';
import { Notice } from './notice';

function Allow({ alert, forbidden }: { alert: Alert; forbidden?: string }): JSX.Element | null {
  const { data: draft, error } = useAnswer('exception', { id: alert.alert_id });
  const [file, setFile] = useState<string>();
  if (error) return <span class="soft">It cannot be allowed from here: {error}.</span>;
  if (file) {
    return (
      <Notice tone="good" focus>
        Allowed from now on. To end that, delete <code>{file}</code>
      </Notice>
    );
  }
  if (!draft) return null;
  return (
    <Action
      label="Allow it"
      forbidden={forbidden}
      question={
        <>
          Add this lasting exception? <pre class="subject">{prose(draft.text)}</pre>
        </>
      }
      run={async () => setFile((await call('allow', { id: alert.alert_id })).file)}
    />
  );
}

export function NextStep({ alert }: { alert: Alert }): JSX.Element {
  const overview = useContext(OverviewContext);
  const approval = overview?.approvals.find(({ id }) => id === alert.approval_id);
  return (
    <div class="actions">
      {approval?.state === 'pending' && (
        <a class="button" href={href('approvals', approval.id)}>
          Go to its approval
        </a>
      )}
      {approval && approval.state !== 'pending' && (
        <a href={href('approvals', approval.id)}>
          Its approval: <Badge word={approval.state} />
        </a>
      )}
      <Allow key={alert.alert_id} alert={alert} forbidden={overview?.viewer.read_only} />
    </div>
  );
}
