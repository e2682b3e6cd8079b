/** Whole commands, run to their end in a lab. */
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Lab } from './lab';
import { type Placement, USER } from './site';
import { until } from './until';

export interface Finished {
  status: number | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcessWithoutNullStreams;
  /** Waits for the standard output to match. */
  printed(pattern: RegExp): Promise<RegExpExecArray>;
  finished: Promise<Finished>;
}

export function begin(lab: Lab, argv: string[], placement: Placement = {}): Running {
  const child = lab.spawn(argv, placement);
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (text) => (output.stdout += text));
  child.stderr.on('data', (text) => (output.stderr += text));
  return {
    child,
    printed: (pattern) =>
      until(
        () => `${pattern} in ${JSON.stringify(output)}`,
        () => pattern.exec(output.stdout),
      ),
    finished: once(child, 'close').then(([status]) => ({ status, ...output })),
  };
}

export function execute(lab: Lab, argv: string[], placement: Placement = {}, input = ''): Promise<Finished> {
  const { child, finished } = begin(lab, argv, placement);
  child.stdin.on('error', () => undefined).end(input);
  return finished;
}

/** Makes the command, which runs as the test user, the first process of a new PID namespace. */
export function inPidNamespace(lab: Lab): Placement {
  const unshare = ['unshare', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const asUser = ['setpriv', `--reuid=${USER.uid}`, `--regid=${USER.uid}`, '--clear-groups'];
  return { uid: 0, env: { HOME: lab.home }, wrap: [...unshare, ...asUser] };
}

export function policyText(...rules: object[]): string {
  return stringify({ kind: 'AgentKnoxPolicy', metadata: { name: 'test' }, spec: { selector: ['*'], rules } });
}

export function blockRead(name: string, path: string, fields: object = {}): object {
  return { name, when: { system: { op: 'read', path } }, effect: 'Block', ...fields };
}

/** Gives the lab's namespace a sudo of its own, which the test user, and no other, may use. */
export async function allowSudo(lab: Lab): Promise<void> {
  const script = join(lab.site.dir, 'product/test/harness/sudo.sh');
  const { status, stderr } = await execute(lab, ['sh', script, lab.site.dir, USER.name], { uid: 0 });
  if (status !== 0) throw new Error(stderr);
}

/** The records in a state directory's log. */
export function logged(stateDir: string, kind: string) {
  const wal = join(stateDir, 'wal');
  const lines = fs.readdirSync(wal).flatMap((name) => fs.readFileSync(join(wal, name), 'utf8').split('\n'));
  const records = lines.filter((line) => line !== '').map((line) => JSON.parse(line));
  return records.filter((record) => record.kind === kind).map((record) => record.data);
}
