const { existsSync, readFileSync } = require('node:fs');
const { dirname, relative, resolve } = require('node:path');
const { preProcessFile } = require('typescript');

const known = new Map();

/** The TypeScript file that a relative import names, if any. */
function fileOf(importer, specifier) {
  if (!specifier.startsWith('.')) return undefined;
  return ['.ts', '.tsx', '/index.ts'].map((end) => resolve(dirname(importer), specifier) + end).find(existsSync);
}

function importsOf(file) {
  if (!known.has(file)) {
    const { importedFiles } = preProcessFile(readFileSync(file, 'utf8'));
    known.set(
      file,
      importedFiles.flatMap(({ fileName }) => fileOf(file, fileName) ?? []),
    );
  }
  return known.get(file);
}

/** The shortest chain of imports from `start` to `goal`, if there is one. */
function chainOf(start, goal) {
  const chains = new Map([[start, [start]]]);
  for (const [file, chain] of chains) {
    if (file === goal) return chain;
    for (const next of importsOf(file)) if (!chains.has(next)) chains.set(next, [...chain, next]);
  }
  return undefined;
}

/** An eslint rule against import cycles. Imports of types count too, since a reader has to follow them. */
module.exports = {
  meta: { type: 'problem', messages: { cycle: 'This import closes a cycle: {{chain}}.' } },
  create: (context) => ({
    'Literal.source'(node) {
      const target = fileOf(context.filename, String(node.value));
      const chain = target && chainOf(target, context.filename)?.map((file) => relative(context.cwd, file));
      if (chain) context.report({ node, messageId: 'cycle', data: { chain: chain.join(' -> ') } });
    },
  }),
};
