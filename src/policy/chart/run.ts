/** A session's charts with no kernel and no clock, for tests and replays. */
import type { SessionFacts } from '../../model/operation';
import type { PolicySet, Rule } from '../../model/rule';
import { refuses, type Effect } from '../../model/verdict';
import { chartsFor } from '../arming';
import { chartAt, nextTimer, stepChart } from './step';

export interface ChartRun {
  /** The innermost active states, as `<chart>.<state path>`. */
  states(): string[];
  /** Lets time pass, and takes the timers that run out in it. */
  wait(ms: number): void;
  /** Fires those of the matched events, given by their place among the rules, that this verdict calls for. */
  fire(matched: number[], effect: Effect): void;
}

/** Whether a chart's event fires on something that matched it and got this verdict. */
export function firesOn({ event }: Rule, effect: Effect): boolean {
  return event?.verdicts?.includes(effect) ?? !refuses(effect);
}

export function openChartRun(set: PolicySet, facts: SessionFacts): ChartRun {
  let nowMs = 0;
  const states = chartsFor(set, facts).map((chart) => chartAt(chart, chart.flat[0]?.leaves ?? [], {}, nowMs));
  const step = (at: number, event: string, atMs: number): void => {
    states[at] = stepChart(states[at]!, { type: 'step', event, atMs });
  };
  return {
    states: () => states.flatMap(({ leaves }) => leaves),
    wait(ms) {
      nowMs += ms;
      for (const at of states.keys()) {
        for (let timer; (timer = nextTimer(states[at]!)) && timer.dueMs <= nowMs;) step(at, timer.event, timer.dueMs);
      }
    },
    fire(matched, effect) {
      for (const rule of set.rules.filter((each, index) => matched.includes(index) && firesOn(each, effect))) {
        const at = states.findIndex(({ chart }) => chart.name === rule.policy);
        if (at >= 0) step(at, rule.name, nowMs);
      }
    },
  };
}
