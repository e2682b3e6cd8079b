import { createInterface } from 'node:readline';
import type { UndoPreview, UndoRequest } from '../../model/undo';
import { describeUndone, shownPath, undoRemarks, undoRows } from '../../model/undo-words';
import { count } from '../history/words';
import { printJson, printLines, printProblem, printTable } from '../output';
import { shellWord } from '../privileges';
import { findKept, type KeptOptions } from '../undo/find-kept';

const MOST_FAILURES = 20;

function printPreview(preview: UndoPreview): void {
  const { session, workspaces, to, items } = preview;
  printLines(`Session ${session} in ${workspaces[0]}, back to ${to === 'start' ? 'its start' : `before ${to}`}:`);
  if (items.length > 0) printTable(undoRows(preview).map(([action, ...more]) => [`  ${action}`, ...more]));
  printLines(...undoRemarks(preview));
}

async function confirms(): Promise<boolean> {
  process.stdout.write('Undo this? [y/N] ');
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!process.stdin.isTTY) process.stdout.write('\n');
  return /^y(es)?$/i.test(String(value).trim());
}

export async function undo(
  first: string | undefined,
  rest: string[],
  options: KeptOptions & UndoRequest & { yes?: boolean },
): Promise<number> {
  const { to, all, yes, json, stateDir } = options;
  const { paths, use } = await findKept(first, rest, options);
  const request = { to, all, paths };
  const preview = yes ? undefined : await use((history) => history.preview(request));
  if (preview && json) {
    printJson(preview);
    return 0;
  }
  if (preview) printPreview(preview);
  if (preview?.changes && !(await confirms())) {
    printProblem(`nothing was undone${process.stdin.isTTY ? '' : '. To undo without being asked, add --yes'}`);
    return 1;
  }
  const result =
    preview?.changes === 0
      ? { ...preview, failed: [] }
      : await use((history) => history.undo(request, preview?.digest));
  const { session, workspaces, changes, failed } = result;
  if (json) printJson(result);
  else if (!preview) printPreview(result);
  if (failed.length > 0) {
    const named = failed.slice(0, MOST_FAILURES).map(({ path, cause }) => `${shownPath(path, workspaces)}: ${cause}`);
    const last = `${count(failed.length, 'path')} could not be put back. Nothing is lost: mend the cause, and run the same command again`;
    printProblem([...named, last].join('\n'));
    return 1;
  }
  const redo = `akctl undo ${session} --to undo${stateDir === undefined ? '' : ` --state-dir ${shellWord(stateDir)}`}`;
  const where = paths ? `at ${paths.map((path) => shownPath(path, workspaces)).join(', ')} in` : 'in';
  const nothing = `There is nothing to undo ${where} session ${session}. For an earlier one, give its id from \`akctl sessions\`.`;
  const undone = `${describeUndone(result)}.${changes > 0 ? ` To take that back: ${redo}` : ''}`;
  if (!json) printLines(changes > 0 || result.items.length > 0 ? undone : nothing);
  return 0;
}
