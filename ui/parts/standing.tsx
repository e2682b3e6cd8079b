import type { JSX } from 'preact';
import type { FleetSession } from '../../src/model/fleet';
import { describeExit } from '../../src/model/record-words';
import { Badge } from './badge';

type Props = Pick<FleetSession, 'session'>;

export function Standing({
  session: { state, posture, tampered, exit },
}: {
  session: Props['session'] & { exit?: number };
}): JSX.Element {
  const restricted = posture === 'killed' || (posture === 'quarantined' && state === 'active');
  return (
    <span class="badges">
      <Badge word={restricted ? posture : state} />
      {exit !== undefined && posture !== 'killed' && (
        <Badge word={describeExit(exit)} tone={exit ? 'warn' : 'plain'} title="How its command ended" />
      )}
      {tampered && <Badge word="tampered" />}
    </span>
  );
}

export function Taint({ session: { tainted, taint_labels } }: Props): JSX.Element {
  return tainted ? <Badge word="tainted" title={taint_labels?.join(', ')} /> : <span class="faint">clean</span>;
}
