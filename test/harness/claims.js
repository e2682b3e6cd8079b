/** Holds the matrices of docs/reference/threat-model.md to the tests that passed. */
const { readFileSync } = require('node:fs');
const { join } = require('node:path');

const DOCUMENT = 'docs/reference/threat-model.md';
/** In the guest, a title begins with its file. */
const FILE = /^test\/\S+\.test\.ts /;
/** Begins the line in which a guest lists the tests that passed. */
const PASSED = 'passed-tests ';

const COLUMNS = ['bpf-lsm', 'bpf-trace', 'fallback run', 'fallback detected'];
const LEVEL = /^(refused|killed|observed|not covered)\b/;
const TITLE = /^([A-Z]\d+) \[([^\]]+)\]/;

/** A matrix row is `| ID | surface | one cell for each column |`. */
function cellsOf(document) {
  const rows = document.split('\n').filter((line) => /^\| *[A-Z]\d+ *\|/.test(line));
  return rows.flatMap((row) => {
    const [, id, , ...cells] = row.split('|').map((cell) => cell.trim());
    return COLUMNS.map((column, index) => ({ key: `${id} [${column}]`, column, text: cells[index] ?? '' }));
  });
}

function faultOf({ text }, titles, document) {
  const level = LEVEL.exec(text)?.[1];
  const limits = text.match(/\bL\d+\b/g) ?? [];
  const undefinedLimit = limits.find((limit) => !document.includes(`**${limit}.`));
  const shortfall = titles.find((title) => title.includes('limit:'));
  const proofs = titles.filter((title) => !title.includes('limit:') && !title.endsWith(' is allowed'));

  if (!level) return 'does not begin with refused, killed, observed or not covered';
  if (undefinedLimit) return `cites ${undefinedLimit}, which is not stated`;
  if (shortfall && limits.length === 0) return `cites no limit, but a test shows one: ${shortfall}`;
  if (level === 'not covered') return undefined;
  return (level === 'observed' ? titles : proofs).length === 0
    ? `claims "${level}", and no passed test shows it`
    : undefined;
}

/** What is wrong with the document's cells for one backend, given the full titles of the tests that passed there. */
function unprovenClaims(document, backend, passed) {
  const cells = cellsOf(document).filter(({ column }) => column.startsWith(backend));
  const faults = cells.flatMap((cell) => {
    const titles = passed.filter((title) => title.startsWith(cell.key));
    const fault = faultOf(cell, titles, document);
    return fault ? [`${cell.key} ${fault}`] : [];
  });
  const tested = new Set(passed.flatMap((title) => TITLE.exec(title)?.[0] ?? []));
  const unlisted = [...tested].filter((key) => !cells.some((cell) => cell.key === key));
  return [...faults, ...unlisted.map((key) => `${key} has tests, and no cell`)];
}

/** The same, for the real document. */
function faultsOf(backend, passed) {
  const document = readFileSync(join(__dirname, '../..', DOCUMENT), 'utf8');
  return unprovenClaims(document, backend, passed).map((fault) => `${DOCUMENT}: ${fault}`);
}

/** The titles of the passed tests of a jest run that name a cell. */
function passedTitles({ testResults }) {
  return testResults
    .flatMap((file) => file.testResults)
    .filter(({ status }) => status === 'passed')
    .map(({ fullName }) => fullName.replace(FILE, ''))
    .filter((title) => TITLE.test(title));
}

module.exports = { faultsOf, PASSED, passedTitles, unprovenClaims };
