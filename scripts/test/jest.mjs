import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../shell.mjs';

/** The folders of tests that each suite runs. */
export const FOLDERS = {
  unit: ['test/unit'],
  host: ['test/kernel', 'test/host'],
  guest: ['test/kernel', 'test/guest'],
  machines: ['test/arm64', 'test/systemd'],
};

/** The suite's test files whose paths contain one of `files`, or all of them if that is empty. */
export function testFiles(suite, files) {
  return FOLDERS[suite]
    .filter((folder) => existsSync(join(ROOT, folder)))
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => path.endsWith('.test.ts'))
    .filter((path) => files.length === 0 || files.some((part) => path.includes(part)));
}

/** Only a whole suite can be held to the threat model's claims. */
export const isWhole = ({ files, name }) => files.length === 0 && !name;

/** The command line that runs jest on `paths`. */
export function jestCommand(suite, paths, { files, name }) {
  const reporters = [
    ...(name ? [] : ['scripts/test/no-skips-reporter.js']),
    ...(suite === 'host' && isWhole({ files, name }) ? ['test/harness/claims-reporter.js'] : []),
    ...(suite === 'guest' ? ['test/harness/passed-reporter.js'] : []),
  ];
  return [
    process.execPath,
    join(ROOT, 'node_modules/jest/bin/jest.js'),
    `--config=${join(ROOT, 'jest.config.js')}`,
    '--reporters=default',
    ...reporters.map((path) => `--reporters=${join(ROOT, path)}`),
    ...(name ? [`--testNamePattern=${name}`] : []),
    `--maxWorkers=${suite === 'unit' ? '100%' : 1}`,
    ...(suite === 'host' ? [`--testSequencer=${join(ROOT, 'scripts/test/by-path.js')}`] : []),
    '--runTestsByPath',
    ...paths,
  ];
}
