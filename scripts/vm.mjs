import { parseArgs } from 'node:util';
import { callerDirectory } from './caller.mjs';
import { ARCHITECTURES, HOST_ARCHITECTURE } from './cross.mjs';
import { runInGuest } from './guest/boot.mjs';
import { KERNELS } from './guest/kernel.mjs';
import { exitStatus, Failure, main } from './shell.mjs';

const USAGE =
  'Usage: npm run vm -- [--arch amd64|arm64] [--kernel 6.1|6.12|7] [--no-bpf-lsm] [--preempt none|voluntary|full|lazy] [--timeout SECONDS] CMD...';

const options = {
  arch: { type: 'string' },
  kernel: { type: 'string' },
  'no-bpf-lsm': { type: 'boolean' },
  preempt: { type: 'string' },
  timeout: { type: 'string' },
};

const ACCEPTS = {
  arch: (value) => ARCHITECTURES.includes(value),
  kernel: (value) => KERNELS.has(value),
  'no-bpf-lsm': (value) => value === undefined,
  preempt: (value) => ['none', 'voluntary', 'full', 'lazy'].includes(value),
  timeout: (value) => /^[1-9]\d{0,5}$/.test(value),
};

/** The oldest on which the kernel backends run. */
const DEFAULT_KERNEL = { amd64: '6.1', arm64: '6.12' };

/** Options end where the command starts: what follows is the command's own. */
function parse(args) {
  const job = {};
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind === 'positional')
      return { kernel: DEFAULT_KERNEL[job.arch ?? HOST_ARCHITECTURE], ...job, command: args.slice(token.index) };
    if (token.kind !== 'option') continue;
    if (!Object.hasOwn(options, token.name)) throw new Failure(`Unknown option ${token.rawName}.\n${USAGE}`);
    if (!ACCEPTS[token.name](token.value)) throw new Failure(`Bad ${token.rawName} "${token.value ?? ''}".\n${USAGE}`);
    if (token.name === 'no-bpf-lsm') job.bpfLsm = false;
    else job[token.name] = token.value;
  }
  throw new Failure(`No command given.\n${USAGE}`);
}

// A reader that leaves early, such as `head`, ends the run as it would any other program's.
process.stdout.on('error', () => process.exit(exitStatus(null, 'SIGPIPE')));

await main((args) => runInGuest({ ...parse(args), cwd: callerDirectory() }));
