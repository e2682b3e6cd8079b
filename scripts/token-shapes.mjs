/** Reads the shapes of tokens out of secretlint's recommended rules. Run it after updating that package. */
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { parse } from 'acorn';
import { simple } from 'acorn-walk';

const RULES = '@secretlint/secretlint-rule-preset-recommend';
const TARGET = new URL('../src/export/secrets/secretlint-shapes.json', import.meta.url);

/** Without its boundaries, which the redactor sets itself, and with no group that captures. */
function bare(pattern) {
  return pattern.replace(/^(\\b|\(\?<!.*?\))|(\\b|\(\?![^)]*\))$/g, '').replace(/(?<!\\)\((\?<\w+>|(?!\?))/g, '(?:');
}

/** A fixed start, a long random part, and no repeat without a bound, so a search takes time linear in the text. */
function isToken(pattern) {
  const unbounded = /[+*]|,\}/.test(pattern.replace(/\\.|\[.*?\]/g, ''));
  const long = [...pattern.matchAll(/\{(\d+)/g)].some(([, least]) => least >= 16);
  return /^(\(\?:)?\w{2}/.test(pattern) && long && !unbounded && !pattern.includes(':\\/\\/');
}

// The package exports rules to run on files, not their patterns, so they are read from its source.
const source = readFileSync(createRequire(import.meta.url).resolve(RULES), 'utf8');
const patterns = [];
simple(parse(source, { ecmaVersion: 'latest', sourceType: 'module' }), {
  Literal: ({ regex }) => regex?.flags.includes('g') && patterns.push(bare(regex.pattern)),
});
const text = `${JSON.stringify(patterns.filter(isToken), undefined, 2)}\n`;
if (process.argv.includes('--print')) process.stdout.write(text);
else writeFileSync(TARGET, text);
