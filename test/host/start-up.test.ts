/** What systemd and `doctor` are told about a daemon that can, or cannot, guard. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../src/model/package-path';
import { privateLab } from '../harness';
import { begin, execute, type Running } from '../harness/commands';
import { spoilProgram } from '../harness/spoil';

/** Stands in for systemd's socket. With each report, it prints whether the daemon's own socket is there yet. */
const LISTENER = `
import os, socket, sys
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(sys.argv[1])
print('listening', flush=True)
while True:
    print(listener.recv(4096).decode().split('\\n'), os.path.exists(sys.argv[2]), flush=True)
`;
const env = { NOTIFY_SOCKET: '/run/notify' };

let lab: Awaited<ReturnType<typeof privateLab>>;
let systemd: Running;
beforeEach(async () => {
  lab = await privateLab();
  systemd = begin(lab, ['python3', '-c', LISTENER, env.NOTIFY_SOCKET, join(lab.stateDir, 'agentknox.sock')], {
    uid: 0,
  });
  await systemd.printed(/listening/);
});
afterEach(() => lab.close());

test('the unit holds logins back until the daemon reports, which it does once it is guarding', async () => {
  const unit = readFileSync(packagePath('deploy/systemd/agentknox.service'), 'utf8').split('\n');
  expect(unit).toEqual(
    expect.arrayContaining(['Type=notify', 'NotifyAccess=all', 'Before=systemd-user-sessions.service']),
  );
  await lab.start({ env });
  const [report] = await systemd.printed(/.*READY.*\n/);
  expect(report).toBe("['READY=1', 'STATUS=Guarding with fallback'] True\n");
});

test('when no backend loads, doctor fails and names the program, and the daemon never reports', async () => {
  await spoilProgram(lab, 'tp_btf/sched_process_exec');
  const doctor = await execute(lab, ['agentknox', 'doctor'], { uid: 0 });
  expect([doctor.status, doctor.stdout]).toEqual([1, expect.stringMatching(/fail +backend .*on_exec/s)]);

  await expect(lab.start({ env })).rejects.toThrow(/the daemon exited.*on_exec/s);
  systemd.child.kill();
  expect((await systemd.finished).stdout).toBe('listening\n');
});
