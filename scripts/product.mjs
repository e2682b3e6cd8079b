import { availableParallelism } from 'node:os';
import { bundle } from './bundle.mjs';
import { copyLibraryFiles } from './package/libraries.mjs';
import { librariesOf, writeNotices } from './package/notices.mjs';
import { writeSbom } from './package/sbom.mjs';
import { installModules, installPackages, PACKAGES } from './setup.mjs';
import { exclusively, run } from './shell.mjs';

const ENTRIES = {
  'dist/agentknox.js': 'src/cli/agentknox.ts',
  'dist/aggregator.js': 'src/cli/aggregator.ts',
  'dist/akctl.js': 'src/cli/akctl.ts',
  'dist/keeper.js': 'src/undo/record/keeper.ts',
  'dist/undo.js': 'src/undo/restore/answerer.ts',
  'dist/worker.js': 'src/workers/worker.ts',
};

const PAGE_ENTRIES = {
  'dist/ui/index.html': 'ui/index.html',
  'dist/ui/icon.svg': 'ui/icon.svg',
  'dist/ui/app.css': 'ui/styles/index.css',
  'dist/ui/app.js': 'ui/main.tsx',
  'dist/ui/layout.js': 'elkjs/lib/elk-worker.min.js',
};

const FOR_BROWSERS = {
  platform: 'browser',
  target: 'es2022',
  minify: true,
  plugins: [],
  loader: { '.html': 'copy', '.svg': 'copy' },
};

/** Brings build/ up to date: the BPF object, the addon and the gate. */
export async function buildNative() {
  installPackages(PACKAGES.build);
  installModules();
  await exclusively('native', () => run('make', ['--silent', `-j${availableParallelism()}`]));
}

/** Writes dist/. A bundle that fails does not hold back the others. */
export async function buildBundles() {
  installModules();
  const results = await exclusively('bundles', () =>
    Promise.allSettled([
      copyLibraryFiles(),
      ...Object.entries(ENTRIES).map(([outfile, entry]) => bundle(entry, outfile)),
      // The OTLP exporter calls import(), which jest cannot run.
      bundle('src/export/sinks/index.ts', 'dist/sinks.js', { supported: { 'dynamic-import': false } }),
      ...Object.entries(PAGE_ENTRIES).map(([outfile, entry]) => bundle(entry, outfile, FOR_BROWSERS)),
    ]),
  );
  const failed = results.find(({ status }) => status === 'rejected');
  if (failed) throw failed.reason;
  const libraries = librariesOf(results.flatMap(({ value }) => value ?? []));
  await Promise.all([writeNotices(libraries), writeSbom(libraries)]);
}

/** Leaves the programs in bin/ runnable. */
export async function buildProduct() {
  await buildNative();
  await buildBundles();
}
