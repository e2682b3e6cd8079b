const { dirname, relative, resolve } = require('node:path');

const BASE = ['src/model', 'src/agents'];
const LIBRARY = ['native', 'statecharts', ...BASE, 'src/policy', 'src/sensors', 'src/kernel-maps', 'src/actors'];
const RUNTIME = ['src/capture', 'src/workers', 'src/sessions', 'src/reload'];
const SERVICES = ['src/approvals', 'src/undo', 'src/export', 'src/history', 'src/control', 'src/aggregator'];

/** What each folder may import besides itself. A folder that is not listed may import no other. */
const MAY_IMPORT = {
  native: ['src/model'],
  statecharts: ['src/model'],
  'src/model': [],
  'src/agents': ['src/model'],
  'src/policy': [...BASE],
  'src/sensors': [...BASE, 'native'],
  'src/kernel-maps': [...BASE, 'native'],
  'src/actors': [...BASE, 'src/policy', 'src/sensors', 'src/secrets', 'statecharts'],
  'src/capture': [...BASE, 'native', 'src/sensors', 'src/kernel-maps', 'src/actors', 'src/workers'],
  'src/workers': ['src/model', 'src/policy', 'src/sensors', 'src/actors', 'src/capture'],
  'src/sessions': [...LIBRARY, 'src/export', 'src/control'],
  'src/reload': [...LIBRARY, 'src/sessions', 'src/history', 'src/control'],
  'src/approvals': ['src/model', 'src/policy', 'src/sensors'],
  'src/export': ['src/model'],
  'src/secrets': ['src/model', 'src/sensors', 'src/export'],
  'src/history': [...BASE, 'src/policy', 'src/sensors', 'statecharts', 'src/export'],
  'src/undo': ['src/model', 'native'],
  'src/presets': [...BASE, 'src/policy'],
  'src/control': [...BASE, 'src/export'],
  'src/aggregator': ['src/model', 'src/control'],
  'src/library': ['src/model', 'src/control'],
  'src/daemon': [...LIBRARY, ...RUNTIME, ...SERVICES, 'src/secrets'],
  'src/cli': [...LIBRARY, ...RUNTIME, ...SERVICES, 'src/daemon', 'src/presets'],
  ui: ['src/model', 'src/control', 'src/cli'],
};

/** The folders in `RUNTIME` may also name the type of the settings. */
const CONFIG = resolve(__dirname, '../../src/daemon/config');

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
      const target = resolve(dirname(context.filename), node.value);
      if (target === CONFIG && node.parent.importKind === 'type' && RUNTIME.includes(from)) return;
      const to = folderOf(target);
      if (to === from || to === 'package.json' || allowed.includes(to)) return;
      context.report({ node, messageId: 'forbidden', data: { from, to, allowed: allowed.join(', ') || 'nothing' } });
    };
    return { 'Literal.source': check };
  },
};
