import type { JSX } from 'preact';
import type { Viewer } from '../../src/model/dashboard';
import type { RecordedSession, Story } from '../../src/model/history';
import { describeLosses } from '../../src/model/losses';
import type { Order } from '../../src/model/orders';
import { call } from '../api';
import { type Abbreviate, count } from '../../src/model/wording';
import { duration, nameOf, when } from '../format';
import { Action } from '../parts/action';
import { Badge } from '../parts/badge';
import { Facts } from '../parts/facts';
import { Notice } from '../parts/notice';
import { Standing, Taint } from '../parts/standing';

interface Props {
  session: RecordedSession;
  viewer: Viewer;
}

function Orders({ session, viewer }: Props): JSX.Element {
  const theirs = viewer.uid !== 0 && viewer.uid !== session.uid;
  const forbidden = theirs ? `Only root or ${session.user} may change this session` : viewer.read_only;
  const order = (verb: Order): { forbidden?: string; run(): Promise<unknown> } => ({
    forbidden,
    run: () => call('order', { id: session.id, verb }),
  });
  const quarantined = session.posture === 'quarantined';
  return (
    <div class="actions">
      {session.tainted && (
        <Action
          label="Clear taint"
          question="Clear the taint? Rules on taint stop applying to what this session has read."
          {...order('untaint')}
        />
      )}
      <Action label={quarantined ? 'Release' : 'Quarantine'} {...order(quarantined ? 'release' : 'quarantine')} />
      <Action
        label="Kill"
        class="danger"
        question="Kill every process of this session? This cannot be undone."
        {...order('kill')}
      />
    </div>
  );
}

export function Heading({ session, viewer, story, short }: Props & { story: Story; short: Abbreviate }): JSX.Element {
  const active = session.state === 'active';
  const kill = story.changes.find((change) => change.session.posture === 'killed');
  const lasted = (active ? Date.now() : Date.parse(session.end_time)) - Date.parse(session.start_time);
  return (
    <>
      <div class="heading">
        <h1>
          <span class="name clip" title={session.command}>
            {short(nameOf(session))}
          </span>{' '}
          <Standing session={session} />{' '}
          <small>
            <code>{session.id}</code>
          </small>
        </h1>
        {active && <Orders session={session} viewer={viewer} />}
      </div>
      <Facts
        inline
        of={{
          User: session.user,
          Workspace: <code title={session.workspace}>{short(session.workspace ?? 'none')}</code>,
          Started: `${when(session.start_time)} (${duration(lasted)})`,
          Blocks: <b class={session.blocks ? 'bad' : ''}>{count(session.blocks)}</b>,
          Coverage: (
            <>
              <Badge word={session.coverage} /> {session.coverage_cause}
            </>
          ),
          Taint: (
            <>
              <Taint session={session} /> {session.tainted && short(story.tainted_by?.cause ?? '')}
            </>
          ),
        }}
      />
      {kill && <Notice tone="bad">This session was killed: {short(kill.cause)}</Notice>}
      {session.losses && <Notice tone="bad">This record is incomplete: {describeLosses(session.losses)}.</Notice>}
      {session.partial && (
        <Notice tone="info">Some events of this session are not in the log, or have rotated out.</Notice>
      )}
    </>
  );
}
