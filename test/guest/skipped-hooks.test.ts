/** On `bpf-trace`, what each program of a chain does for those that are skipped. Detaching one skips it every time. */
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { release } from 'node:os';
import { join } from 'node:path';
import type { Alert } from '../../src/model/events';
import { type Done, PROOF, type Session, sharedLab, until } from '../harness';
import { pinFolders } from '../harness/enforcer';

const lab = sharedLab();
const SPARES = ['spare1', 'spare2', 'spare3'];
const SKIPS_TRACEPOINTS = parseInt(release()) >= 7;
const at = (path: string): string => join(lab.home, path);
const done: Record<string, Done> = {};
let session: Session;

/** Those of the programs that are still loaded. The kernel frees a program only after it has detached it. */
function loaded(programs: string[]): string[] {
  const symbols = readFileSync('/proc/kallsyms', 'latin1');
  return programs.filter((program) => symbols.includes(`_${program}\t[bpf]`));
}

/** With no daemon to hold a link, its pin is all that keeps it. A removed pin lets go after an RCU grace period. */
async function detach(...programs: string[]): Promise<void> {
  const layout = lab.inside(pinFolders(lab)[0]);
  const links = readdirSync(layout).find((name) => name.startsWith('links-'))!;
  expect(loaded(programs)).toEqual(programs);
  for (const program of programs) rmSync(join(layout, links, program));
  await until(`the kernel to free ${programs.join(', ')}`, () => loaded(programs).length === 0);
}

const skip = (hook: string, parts: string[]): Promise<void> => detach(...parts.map((part) => `${hook}_${part}`));

function alertOf(rule: string): Promise<Alert> {
  return until(`the alert ${rule}`, async () => {
    const alerts = (await lab.daemon.client.recent('alert', 100)).map(({ json }): Alert => JSON.parse(json));
    const matching = alerts.filter(({ session_id, rule_name }) => session_id === session.id && rule_name === rule);
    return matching.sort((a, b) => a.syscall!.seq - b.syscall!.seq).at(0);
  });
}

beforeAll(async () => {
  for (const path of ['vault/a', 'vault/b', 'vault/secret', 'open/a']) lab.write(path, PROOF);
  for (const path of ['vault/empty', 'open/empty']) lab.mkdir(path);
  const rule = (op: string) => ({ name: op, when: { system: { op, dir: '~/vault' } }, effect: 'Block' });
  await lab.policy({ rules: ['read', 'delete', 'chmod'].map(rule) });
  session = await lab.session('detected');
  await lab.daemon.stop('SIGKILL');

  if (SKIPS_TRACEPOINTS) {
    await detach('on_new_task', 'on_exec', 'on_exit');
    done.forked = await session.child('pid', 'read', at('vault/secret'));
  }
  await skip('on_unlink', ['probe']);
  done.refusedUnlink = await session.child('unlink', at('vault/a'));
  done.allowedUnlink = await session.child('unlink', at('open/a'));
  await skip('on_rmdir', ['trace', 'spare1', 'spare2']);
  done.refusedRmdir = await session.child('rmdir', at('vault/empty'));
  done.allowedRmdir = await session.child('rmdir', at('open/empty'));
  await skip('on_mkdir', ['probe', 'trace']);
  done.mkdir = await session.child('mkdir', at('open/new'));
  await skip('on_open', ['trace', ...SPARES]);
  done.read = await session.child('read', at('vault/secret'));
  await skip('on_chmod', ['probe', 'trace', ...SPARES]);
  done.chmod = await session.child('chmod', at('vault/b'), '600');

  await lab.start();
});

describe('S4 [bpf-trace]', () => {
  test('without the probe, the next program judges', () => {
    expect([done.refusedUnlink.result, done.allowedUnlink.result]).toEqual(['EPERM', 'ok']);
  });

  test("the last spare alone returns the probe's verdict", () => {
    expect([done.refusedRmdir.result, done.allowedRmdir.result]).toEqual(['EPERM', 'ok']);
  });

  test('what nothing has judged is refused', async () => {
    expect([done.mkdir.result, existsSync(at('open/new'))]).toEqual(['EPERM', false]);
    expect(await alertOf('overload')).toMatchObject({ outcome: 'refused' });
  });

  test('limit: a refusal that no program returns is alerted on, and the process dies before it reads', async () => {
    expect(done.read).toEqual({ result: 'SIGKILL', output: expect.not.stringContaining(PROOF) });
    expect(await alertOf('skipped-hook')).toMatchObject({ outcome: 'happened', syscall: { operation: 'read' } });
  });

  test('limit: what passes the whole chain is judged as its call returns', async () => {
    expect(done.chmod.result).toBe('SIGKILL');
    expect(await alertOf('chmod')).toMatchObject({ outcome: 'happened', syscall: { resource: at('vault/b') } });
  });

  if (SKIPS_TRACEPOINTS) {
    test("without the tracepoints, a member's fork, exec and exit are followed all the same", async () => {
      expect(done.forked.result).toBe('EPERM');
      const pid = parseInt(done.forked.output);
      expect((await alertOf('read')).syscall).toMatchObject({ host_pid: pid, process: 'child', exe_path: lab.act });
      await session.event(({ host_pid, operation }) => host_pid === pid && operation === 'exit');
    });
  }

  test('the next daemon attaches whole chains again', async () => {
    const acts = [
      ['mkdir', at('open/new')],
      ['read', at('vault/secret')],
      ['chmod', at('vault/b'), '644'],
    ];
    const results = [];
    for (const act of acts) results.push((await session.child(act)).result);
    expect(results).toEqual(['ok', 'EPERM', 'EPERM']);
  });
});
