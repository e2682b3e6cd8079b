const js = require('@eslint/js');
const { defineConfig } = require('eslint/config');
const globals = require('globals');
const typescript = require('typescript-eslint');
const cycles = require('./scripts/test/cycles-rule');
const layers = require('./scripts/test/layers-rule');

module.exports = defineConfig(
  { ignores: ['build', 'dist', '.cache'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error' } },
  { files: ['test/**'], languageOptions: { globals: globals.jest } },
  {
    files: ['**/*.{ts,tsx}'],
    extends: [typescript.configs.recommended],
    rules: { '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }] },
  },
  {
    files: ['{src,native,statecharts,ui}/**/*.{ts,tsx}'],
    plugins: { agentknox: { rules: { cycles, layers } } },
    rules: {
      'agentknox/cycles': 'error',
      'agentknox/layers': 'error',
      '@typescript-eslint/explicit-module-boundary-types': 'error',
    },
  },
  {
    files: ['ui/**/*.{ts,tsx}'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: '[name=/(inner|outer|Adjacent)HTML$/i]',
          message: 'Text from agents must never be parsed as HTML.',
        },
      ],
    },
  },
);
