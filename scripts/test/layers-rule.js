const { dirname, relative, resolve } = require('node:path');

const LIBRARY = ['native', 'statecharts', 'src/model', 'src/policy', 'src/sensors', 'src/kernel-maps', 'src/actors'];
const SERVICES = ['src/approvals', 'src/export', 'src/history', 'src/control', 'src/aggregator'];

/** What each folder may import besides itself. A folder that is not listed may import no other. */
const MAY_IMPORT = {
  native: ['src/model'],
  statecharts: ['src/model'],
  'src/model': [],
  'src/policy': ['src/model'],
  'src/sensors': ['src/model', 'native'],
  'src/kernel-maps': ['src/model', 'native'],
  'src/actors': ['src/model', 'src/policy', 'src/sensors', 'statecharts'],
  'src/approvals': ['src/model', 'src/policy'],
  'src/export': ['src/model'],
  'src/history': ['src/model', 'src/policy', 'statecharts'],
  'src/presets': ['src/model', 'src/policy'],
  'src/control': ['src/model', 'src/export'],
  'src/aggregator': ['src/model', 'src/control'],
  'src/library': ['src/model', 'src/control'],
  'src/daemon': [...LIBRARY, ...SERVICES],
  'src/cli': [...LIBRARY, ...SERVICES, 'src/daemon', 'src/presets'],
  ui: ['src/model', 'src/control', 'src/cli'],
};

function folderOf(path) {
  return /^(src\/)?[^/]*/.exec(relative(resolve(__dirname, '../..'), path))[0];
}

/** An eslint rule that holds every import, of values or of types, to the table above. */
module.exports = {
  meta: { type: 'problem', messages: { forbidden: '{{from}} may not import {{to}}. It may import: {{allowed}}.' } },
  create(context) {
    const from = folderOf(context.filename);
    const allowed = MAY_IMPORT[from] ?? [];
    const check = (node) => {
      if (!String(node.value).startsWith('.')) return;
      const to = folderOf(resolve(dirname(context.filename), node.value));
      if (to === from || to === 'package.json' || allowed.includes(to)) return;
      context.report({ node, messageId: 'forbidden', data: { from, to, allowed: allowed.join(', ') || 'nothing' } });
    };
    return { 'Literal.source': check };
  },
};
