import type { JSX } from 'preact';
import { type ChartDescription, type ChartNode, isActive, nodesOf } from '../../src/model/chart';
import type { StateChange } from '../../src/model/events';
import type { Abbreviate } from '../../src/model/wording';
import { clock } from '../format';
import { Diagram } from './diagram';
import { type Arrow, regionsOf } from './graph';

interface Props {
  states: string[];
  /** Those that led to `states`, oldest first. */
  changes: StateChange[];
  short?: Abbreviate;
}

function Region({ root, builtIn, states, changes, short }: Props & { root: ChartNode; builtIn?: true }): JSX.Element {
  const within = (change?: StateChange): string[] =>
    change?.states.filter((state) => isActive(root.path, [state])) ?? [];
  const at = changes.findLastIndex((change, place) => within(change).join() !== within(changes[place - 1]).join());
  const [step, before] = [changes[at], within(changes[at - 1])];
  // Only a policy's chart names the event in its cause.
  const cause = step?.cause.replace(`${root.path.split('.')[0]}: `, '') ?? '';
  const taken = ({ from, to, events }: Arrow): boolean =>
    isActive(from, before) &&
    isActive(to, states) &&
    !isActive(to, before) &&
    events.some((event) => builtIn || `${cause} `.startsWith(`${event} `));
  const staying = nodesOf(root).flatMap((node) =>
    node.transitions.flatMap(({ event, target }) => (target ? [] : `${node === root ? 'any' : node.name}: ${event}`)),
  );

  return (
    <figure class="card chart" aria-label={root.path}>
      <h3>{root.path}</h3>
      <Diagram root={root} states={states} taken={taken} />
      {builtIn && (
        <details>
          <summary>Events that keep the state</summary>
          {staying.map((line) => (
            <div key={line}>{line}</div>
          ))}
        </details>
      )}
      {step && (
        <figcaption class="clip" title={cause}>
          <time>{clock(step.time)}</time> {short?.(cause) ?? cause}
        </figcaption>
      )}
    </figure>
  );
}

/** Each chart with its active states lit, its latest transition marked, and that transition's cause. */
export function Charts({ charts, ...props }: Props & { charts: ChartDescription[] }): JSX.Element {
  return (
    <div class="charts">
      {charts.flatMap(({ root, builtIn }) =>
        regionsOf(root).map((region) => <Region key={region.path} root={region} builtIn={builtIn} {...props} />),
      )}
    </div>
  );
}
