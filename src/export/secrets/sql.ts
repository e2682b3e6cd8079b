/** Passwords among the literals of SQL, on the wire or in any other text. */
import { HIDDEN, isSecretName } from './names';

const LITERAL = String.raw`'(?:[^'\n]|''){1,1024}'`;

const AFTER_KEYWORD = new RegExp(
  String.raw`((?:\bidentified (?:with \w{1,64} )?(?:by|as)\s{1,64}|\bpassword(?:\s{1,64}[EN]?| for \S{1,256} ?= ?)` +
    String.raw`|\b(?:password|crypt) ?\( ?|(?:password|passwd|secret|token) ?= ?(?:[EN]|\w{1,32}\()))${LITERAL}`,
  'gi',
);

/** The table, its columns if they are named, and then the rows, up to whatever is not a row. */
const INSERT = /(\binto\s+([\w."`]{1,128})\s{0,64}(?:\(([^()]{1,2048})\)\s{0,64})?values\s{0,64})(?=\()/gi;
const ROW_PART = /'[^']*(?:'|$)|[(),]|\s+|[^'(),\s]+/y;
/** Without its columns' names, every string that goes into such a table may be the secret. */
const TABLE_OF_SECRETS = /(?:user|account|credential|secret|token|password|login|api_key)s?["`]?$/i;

function isSecretColumn(column: string): boolean {
  const name = column.replace(/[\s"`[\]]/g, '').replace(/_(?:hash|digest)$/i, '');
  return isSecretName(name) || /^(?:pass|pwd?)$/i.test(name);
}

/** Reads rows from `start`. Returns them with the strings of the secret columns hidden, and where they end. */
function redactRows(text: string, start: number, isSecret: (column: number) => boolean): [string, number] {
  let [rows, end, depth, column, hiding] = ['', start, 0, 0, false];
  ROW_PART.lastIndex = start;
  for (let part; (part = ROW_PART.exec(text)?.[0]); end = ROW_PART.lastIndex) {
    if (depth === 0 && !/^[(,\s]/.test(part)) break;
    if (part === '(' && depth++ === 0) column = 0;
    else if (part === ')') depth--;
    else if (part === ',' && depth === 1) column++;
    // A doubled quote reads as two strings in a row.
    const continues: boolean = hiding;
    hiding = part.startsWith("'") && isSecret(column);
    if (!hiding) rows += part;
    else if (!continues) rows += `'${HIDDEN}'`;
  }
  return [rows, end];
}

function redactInserts(text: string): string {
  let [done, read] = ['', 0];
  for (const { 0: head, 2: table = '', 3: columns, index } of text.matchAll(INSERT)) {
    const secret = columns?.split(',').map(isSecretColumn);
    if (index < read || !(secret?.includes(true) ?? TABLE_OF_SECRETS.test(table))) continue;
    const [rows, end] = redactRows(text, index + head.length, (column) => secret?.[column] ?? true);
    done += text.slice(read, index + head.length) + rows;
    read = end;
  }
  return done + text.slice(read);
}

export function redactSql(text: string): string {
  return redactInserts(text.replace(AFTER_KEYWORD, `$1'${HIDDEN}'`));
}

export const SQL_HINT = String.raw`identified|crypt|values`;
