import type { RuleSummary } from '../../control/ports';
import { type CommonOptions, isUnreachable, read } from '../daemon-link';
import { printJson, printLines, printProblem } from '../output';

const LAYERS = ['semantic', 'system', 'condition'] as const;

function layersOf(rule: RuleSummary): string {
  return LAYERS.filter((layer) => rule[layer]).join('+');
}

type Options = CommonOptions & { all?: boolean };

/** With no daemon to ask, those that the next run would have. */
async function findRules(options: Options): Promise<RuleSummary[]> {
  try {
    return await read(options, (client) => client.rules(options.all));
  } catch (error) {
    if (options.addr !== undefined || !isUnreachable(error)) throw error;
    const { rules, problems } = await (await import('../next-run-rules')).nextRunRules();
    problems.forEach(printProblem);
    return rules.filter(({ origin }) => options.all || origin === 'policy');
  }
}

const enforcedText = ({ enforced, when }: RuleSummary): string => `${enforced ? 'yes' : 'no'}: ${when}`;
const sourceText = ({ source }: RuleSummary): string =>
  source ? `${source.kind}: ${source.file}:${source.line}` : 'built-in';

export async function policy(options: Options): Promise<void> {
  const rules = await findRules(options);
  if (options.json) return printJson(rules);
  if (rules.length === 0) return printLines('no policies loaded');
  // The first three widths are fixed, for scripts that cut by column.
  const widest = (head: string, cell: (rule: RuleSummary) => string): number =>
    Math.max(head.length, ...rules.map((rule) => cell(rule).length));
  const widths = [32, 16, 7, widest('LAYERS', layersOf), widest('ENFORCED', enforcedText)];
  // A daemon of an older version does not tell the sources.
  const columns = rules.some(({ source }) => source) ? 6 : 5;
  const rows = [
    ['RULE', 'SELECTOR', 'EFFECT', 'LAYERS', 'ENFORCED', 'SOURCE'],
    ...rules.map((rule) => [
      rule.name,
      rule.selector.join(','),
      rule.effect,
      layersOf(rule),
      enforcedText(rule),
      sourceText(rule),
    ]),
  ];
  const line = (row: string[]): string =>
    row
      .slice(0, columns)
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join(' ');
  printLines(...rows.map((row) => line(row).trimEnd()));
}
