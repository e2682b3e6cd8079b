/** An `AgentKnoxStatechart` document, to a flattened chart and the rules that are its events. */
import { chartOf, isActive, nodesOf, type Chart } from '../../model/chart';
import type { Rule } from '../../model/rule';
import type { Selector } from '../../model/selector';
import { CHART_EVENTS, FLAT_STATES } from '../../model/tables';
import { EFFECTS, refuses } from '../../model/verdict';
import { flatten } from '../chart/flatten';
import { stableId } from '../chart/id';
import { checkName, readStates } from './chart-states';
import { quote, type Place, type PlacedRule } from './diagnostic';
import { defined, readSelector, readWhen } from './predicates';
import type { ChartDocument } from './schema';

export interface PlacedChart {
  chart: Chart;
  events: PlacedRule[];
}

/** One chart; or none, with an error reported. */
export function readChart(document: ChartDocument, place: Place): PlacedChart[] {
  const { metadata, spec } = document;
  const { name } = metadata;
  const named = place.at('metadata', 'name');
  if (name === 'session') named.report('error', '"session" is the name of the built-in chart');
  const selector = readSelector(spec, place.at('spec'));
  const events = readEvents(document, selector, place.at('spec', 'events'));
  const read =
    checkName('chart', name, named) && readStates(name, spec, Object.keys(spec.events ?? {}), place.at('spec'));
  if (!read) return [];

  const { root, places } = read;
  const flat = flatten(root);
  if (!flat) {
    named.report('error', `the chart's states combine in more than ${FLAT_STATES} ways, which is the limit`);
    return [];
  }
  const leaves = [...new Set(flat.flatMap((state) => state.leaves))];
  for (const parent of nodesOf(root).filter(({ path }) => isActive(path, leaves))) {
    for (const { path } of parent.states.filter((state) => !isActive(state.path, leaves))) {
      places
        .get(path)
        ?.key()
        .report('mistake', `state ${quote(path)} is unreachable: no transition leads to it`);
    }
  }
  const used = new Set(nodesOf(root).flatMap(({ transitions }) => transitions.map(({ event }) => event)));
  for (const { rule } of events.filter((event) => !used.has(event.rule.name))) {
    place
      .at('spec', 'events', rule.name)
      .key()
      .report('warning', `no state has a transition on ${quote(rule.name)}`);
  }
  return [{ chart: { name, root, id: stableId(name), selector, flat }, events }];
}

function readEvents({ metadata, spec }: ChartDocument, selector: Selector, place: Place): PlacedRule[] {
  const written = Object.entries(spec.events ?? {});
  if (written.length > CHART_EVENTS) {
    place.key().report('error', `the chart has ${written.length} events; the limit is ${CHART_EVENTS}`);
  }
  return written.map(([name, { verdict, ...when }], index) => {
    const at = place.at(name);
    checkName('event', name, at.key());
    if (when.condition) at.at('condition').key().report('error', 'an event takes no "condition". Use a state for that');
    if (verdict?.length === 0) at.at('verdict').report('error', '"verdict" is empty');
    const verdicts =
      verdict && EFFECTS.filter((each) => verdict.includes(each) || (verdict.includes('Block') && refuses(each)));
    const event = defined({ index, verdicts });
    const rule: Rule = {
      name,
      policy: metadata.name,
      origin: 'policy',
      effect: 'Audit',
      event,
      selector,
      ...readWhen(when, at),
    };
    return { rule, position: at.position() };
  });
}

/** The kernel asks each chart in turn which rules to leave out, so a rule on several charts becomes one for each. */
export function perChart(rule: Rule): Rule[] {
  const states = rule.condition?.state ?? [];
  const charts = [...new Set(states.map(chartOf))];
  if (charts.length < 2) return [rule];
  return charts.map((chart) => ({
    ...rule,
    condition: { ...rule.condition, state: states.filter((state) => chartOf(state) === chart) },
  }));
}
