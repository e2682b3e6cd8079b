import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { release } from 'node:os';
import { packagePath } from '../../src/model/package-path';
import { backend } from '../harness';

const parameter = (name: string): string | undefined =>
  new RegExp(` ${name}=(\\S+)`).exec(readFileSync('/proc/cmdline', 'utf8'))?.[1];

test('the guest runs a supported kernel, with BPF-LSM unless it was booted without', () => {
  expect(release()).toMatch(/^(6\.1|6\.12|7)\./);
  expect(backend).toBe(parameter('lsm') ? 'bpf-trace' : 'bpf-lsm');
});

test('the kernel preempts in the way that was asked for', () => {
  const mode = /Dynamic Preempt: (\w+)/.exec(execFileSync('dmesg', { encoding: 'utf8' }))?.[1];
  expect(mode).toBe(parameter('preempt') ?? (release().startsWith('7.') ? 'lazy' : 'voluntary'));
});

test("modules load where the checkout is hidden, as a lab's private /tmp hides one that lies there", () => {
  const script = 'mount -n -t tmpfs tmpfs "$0" && modprobe loop && cat /sys/module/loop/initstate';
  const state = execFileSync('unshare', ['--mount', 'sh', '-c', script, packagePath()], { cwd: '/', encoding: 'utf8' });
  expect(state).toBe('live\n');
});
