import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { release } from 'node:os';
import { packagePath } from '../../src/model/package-path';

test('the guest runs a supported kernel with BPF among its security modules', () => {
  expect(release()).toMatch(/^(6\.1|6\.12|7)\./);
  expect(readFileSync('/sys/kernel/security/lsm', 'utf8').split(',')).toContain('bpf');
});

test('the newer kernels are preemptible', () => {
  const mode = /Dynamic Preempt: (\w+)/.exec(execFileSync('dmesg', { encoding: 'utf8' }))?.[1];
  if (release().startsWith('7.')) expect(['lazy', 'full']).toContain(mode);
  else expect(mode).toBe(release().startsWith('6.12.') ? 'full' : 'voluntary');
});

test("modules load where the checkout is hidden, as a lab's private /tmp hides one that lies there", () => {
  const script = 'mount -n -t tmpfs tmpfs "$0" && modprobe loop && cat /sys/module/loop/initstate';
  const state = execFileSync('unshare', ['--mount', 'sh', '-c', script, packagePath()], { cwd: '/', encoding: 'utf8' });
  expect(state).toBe('live\n');
});
