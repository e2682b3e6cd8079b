import { readFileSync } from 'node:fs';
import type { PolicyVersion } from '../model/history';
import type { Rule } from '../model/rule';
import type { Contents } from '../policy/load/file';
import { filesAt } from '../policy/load/listing';
import type { PolicyFile } from '../policy/load/policies';

/** Shares out the rules and charts of a recorded version among the files that they came from. */
export function filesOfVersion({ set, sources, paths, loaded }: PolicyVersion): PolicyFile[] {
  const files = new Map<string, Contents>();
  function contentsOf(path: string): Contents {
    const contents = files.get(path) ?? { rules: [], tests: [], charts: [], changedMs: Date.parse(loaded) };
    files.set(path, contents);
    return contents;
  }

  const unclaimed = set.rules.filter((rule) => rule.origin !== 'built-in' && !rule.event);
  for (const { policy, rule: name, file, line } of sources) {
    const index = unclaimed.findIndex((rule) => rule.policy === policy && rule.name === name);
    const [rule] = index < 0 ? [] : unclaimed.splice(index, 1);
    if (rule) contentsOf(file).rules.push({ rule: asWritten(rule), position: { file, line, column: 1 } });
  }
  for (const chart of set.charts ?? []) {
    // A version does not say where a chart was written.
    const file = paths.flatMap((path) => filesAt(path)).find((path) => mentionsChart(path, chart.name));
    if (!file) continue;
    const events = set.rules.filter((rule) => rule.event && rule.policy === chart.name);
    const position = { file, line: 1, column: 1 };
    contentsOf(file).charts.push({ chart, events: events.map((rule) => ({ rule, position })) });
  }
  return [...files].map(([path, contents]) => ({ path, valid: true, contents }));
}

/** Whether a rule yields depends on the rules after it, so each load works that out afresh. */
function asWritten(rule: Rule): Rule {
  return rule.yielding ? { ...rule, shadow: undefined, yielding: undefined } : rule;
}

/** The file may no longer parse, so this looks at its words alone. */
function mentionsChart(path: string, name: string): boolean {
  try {
    const words = readFileSync(path, 'utf8').split(/[\s"':,{}]+/);
    return (
      words.some((word) => /^AgentKnoxStatechart$/i.test(word)) &&
      words.some((word, at) => word === name && words[at - 1] === 'name')
    );
  } catch {
    return false;
  }
}
