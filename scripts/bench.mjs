import { cpus, loadavg, release } from 'node:os';
import { parseArgs } from 'node:util';
import { fetchRivals } from './bench/rivals.mjs';
import { commandOf, runCounted, runOnHost } from './bench/run.mjs';
import { judged, tableOf } from './bench/table.mjs';
import { KERNELS } from './guest/kernel.mjs';
import { buildProduct } from './product.mjs';
import { installPackages, PACKAGES } from './setup.mjs';
import { Failure, main, say } from './shell.mjs';
import { installAgents } from './test/agents.mjs';
import { installSql } from './test/databases.mjs';
import { prepareFixtures } from './test/fixtures.mjs';

/**
 * Each is a file in bench/. A `named` one runs only when asked for, a `counted` one in the guests, and one that needs
 * `root` on this kernel.
 */
const BENCHMARKS = {
  kernel: { counted: true },
  workloads: { root: true, prepare: fetchRivals },
  gate: { root: true },
  events: { root: true },
  conversation: { root: true },
  daemon: { root: true },
  verifier: { named: true, counted: true, root: true },
  race: { named: true, root: true, prepare: installAgents },
  reasons: { named: true, root: true, prepare: installAgents },
  resolver: { named: true, prepare: installAgents },
  export: { named: true },
  fleet: { named: true, prepare: installSql },
  dashboard: { named: true, prepare: () => installPackages(PACKAGES.browser) },
  secrets: { named: true, root: true },
  undo: { named: true, root: true },
  soak: { named: true, root: true },
};

const USAGE = `Usage: npm run bench -- [--json] [--no-build] [NAME [ARGUMENT...]]
NAME is one of: ${Object.keys(BENCHMARKS).join(', ')}`;

function parse(args) {
  const options = { json: { type: 'boolean' }, 'no-build': { type: 'boolean' } };
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    const [name, ...rest] = positionals;
    if (name !== undefined && !Object.hasOwn(BENCHMARKS, name)) throw new Error(`There is no benchmark "${name}".`);
    const unknown = BENCHMARKS[name]?.counted && rest.find((kernel) => !KERNELS.has(kernel));
    if (unknown) throw new Error(`There is no guest with the kernel "${unknown}".`);
    const names = name ? [name] : Object.keys(BENCHMARKS).filter((each) => !BENCHMARKS[each].named);
    return { ...values, names, rest };
  } catch (error) {
    throw new Failure(`${error.message}\n${USAGE}`);
  }
}

/** A counted benchmark's arguments are the kernels to run it on. */
async function runBenchmark(name, args) {
  const { counted, root, prepare } = BENCHMARKS[name];
  say(`== ${name}`);
  await prepare?.();
  const command = await commandOf(name, counted ? [] : args);
  const kernels = counted ? (args.length > 0 ? args : ['6.1', '6.12']) : [];
  const runs = await Promise.all(kernels.map((kernel) => runCounted(command, kernel)));
  return counted && !root ? runs : [...runs, await runOnHost(command, root)];
}

await main(async (args) => {
  const { names, rest, json, 'no-build': built } = parse(args);
  const machine = {
    cpu: cpus()[0].model,
    cores: cpus().length,
    linux: release(),
    node: process.version,
    load: loadavg()[0],
  };
  if (!built) await buildProduct();
  await prepareFixtures();
  const runs = [];
  for (const name of names) runs.push(...(await runBenchmark(name, rest)));
  const rows = runs.flatMap(({ output }) => output.match(/.+/g) ?? []).map((line) => judged(JSON.parse(line)));
  const heading = `${machine.cores} × ${machine.cpu}, Linux ${machine.linux}, Node ${machine.node}, load ${machine.load}`;
  console.log(json ? JSON.stringify({ machine, rows }, null, 2) : `${heading}\n\n${await tableOf(rows)}`);
  return runs.every(({ status }) => status === 0) ? 0 : 1;
});
