import { once } from 'node:events';
import { printable } from '../../model/printable';
import type { DiffRequest, SessionDiff } from '../../model/undo';
import { describeLeftOut, shownPath } from '../../model/undo-words';
import { bytesOf, toText } from '../../undo/paths';
import type { SessionHistory } from '../../undo/restore/session-history';
import { printJson, printTable } from '../output';
import { findKept, type KeptOptions } from '../undo/find-kept';

const MOST_UNSHOWN = 10;

function printSteps(history: SessionHistory, json?: boolean): void {
  const steps = history.steps();
  if (json) return printJson(steps);
  const rows = steps.map(({ name, time, changed, label }) => [
    name,
    new Date(time).toTimeString().slice(0, 8),
    changed,
    label,
  ]);
  printTable([['STEP', 'TIME', 'CHANGED', 'WHAT'], ...rows]);
}

/** A terminal gets text that it cannot take for commands. Anything else gets the exact bytes, so that the patch applies. */
function forOutput(patch: string): Buffer | string {
  return process.stdout.isTTY ? toText(patch).replace(/[^\n\t]+/g, printable) : bytesOf(patch);
}

function describeUnshown({ unshown }: Pick<SessionDiff, 'unshown'>, workspaces: string[]): string[] {
  const named = unshown.slice(0, MOST_UNSHOWN).map(({ path, change }) => `${shownPath(path, workspaces)} (${change})`);
  const more = unshown.length > named.length ? `, and ${unshown.length - named.length} more` : '';
  return named.length > 0 ? [`Not in the patch: ${named.join(', ')}${more}.`] : [];
}

async function printPatch(history: SessionHistory, request: DiffRequest): Promise<void> {
  const { workspaces, leftOut, notes } = history;
  const rest = { unshown: [] };
  for (const patch of history.patch(request, rest)) {
    if (!process.stdout.write(forOutput(patch))) await once(process.stdout, 'drain');
  }
  const remarks = [...describeUnshown(rest, workspaces), ...describeLeftOut(leftOut, workspaces), ...notes];
  process.stderr.write(remarks.map((line) => `${printable(line)}\n`).join(''));
}

export async function diff(
  first: string | undefined,
  rest: string[],
  options: KeptOptions & DiffRequest & { steps?: boolean },
): Promise<void> {
  const { to, step, all, steps, json } = options;
  const { paths, use } = await findKept(first, rest, options);
  await use((history) => {
    if (steps) return printSteps(history, json);
    const request = { to, step, all, paths };
    return json ? printJson(history.diff(request)) : printPatch(history, request);
  });
}
