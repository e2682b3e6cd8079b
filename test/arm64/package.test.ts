/** The Debian package that a cross build makes, unpacked. */
import { spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../src/model/package-path';
import { until } from '../harness';

const tree = packagePath('.cache/debs/arm64');
const lib = join(tree, 'usr/lib/agentknox');

test("it is for arm64, and runs on the system's Node", () => {
  const control = fs.readFileSync(join(tree, 'DEBIAN/control'), 'utf8');
  expect(control).toMatch(/^Architecture: arm64$/m);
  const depends = /^Depends: (.*)/m.exec(control)![1].split(', ');
  expect(depends.map((each) => each.split(' ')[0]).join(' ')).toBe(
    'libc6 libelf1 libgcc-s1 libstdc++6 zlib1g nodejs init-system-helpers passwd',
  );
  expect(fs.realpathSync(join(lib, 'node'))).toBe(process.execPath);
});

test.each(['agentknox.bpf.o', 'agentknox.node', 'gate'])('its %s is the one that the other tests run', (name) => {
  expect(fs.readFileSync(join(lib, 'build', name)).equals(fs.readFileSync(packagePath('build', name)))).toBe(true);
});

test("its aggregator opens a store with the package's own SQLite", async () => {
  const store = join(fs.mkdtempSync(join(tmpdir(), 'store-')), 'events.db');
  const aggregator = spawn(join(lib, 'node'), [join(lib, 'bin/agentknox-aggregator'), '--bolt-path', store]);
  let log = '';
  for (const stream of [aggregator.stdout, aggregator.stderr]) stream.on('data', (text) => (log += text));
  try {
    await until('the aggregator to start', () => log.includes('"ready"') || aggregator.exitCode !== null);
    expect(log).toContain('"ready"');
    const mapped = fs.readFileSync(`/proc/${aggregator.pid}/maps`, 'utf8');
    expect(mapped).toContain('usr/lib/agentknox/dist/node_modules/@libsql/linux-arm64-gnu/index.node');
  } finally {
    aggregator.kill('SIGKILL');
  }
});
