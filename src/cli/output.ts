/** Everything that akctl shows from a daemon goes through here, and so through `printable`. */
import table from 'text-table';
import { printable, printableJson } from '../model/printable';

export function printLines(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

export function printJson(value: unknown): void {
  process.stdout.write(`${printableJson(value)}\n`);
}

/** With `--json` the value, and otherwise the lines. */
export function printResult({ json }: { json?: boolean }, value: unknown, ...lines: string[]): void {
  if (json) printJson(value);
  else printLines(...lines);
}

/** Columns with two spaces between them. */
export function printTable(rows: (string | number)[][]): void {
  process.stdout.write(`${table(rows.map((row) => row.map((cell) => printable(String(cell)))))}\n`);
}

export function printProblem(message: string): void {
  process.stderr.write(`akctl: ${message.split('\n').map(printable).join('\n')}\n`);
}
