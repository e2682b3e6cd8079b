/** What the kernel and the machine offer. */
import { existsSync } from 'node:fs';
import { release } from 'node:os';
import type { DaemonStatus } from '../../control/ports';
import { cgroupRoot, probeBackend } from '../../kernel-maps';
import { wasRejected } from '../../model/canary';
import { describeInvalid } from '../../model/invalid-policy';
import { isPrivileged, withSudo } from '../privileges';
import { findOnPath } from '../is-program';
import type { Diagnosis } from './diagnosis';
import { backendFix } from '../../control/lsm';

const BTF = '/sys/kernel/btf/vmlinux';
const SKIPPING_FIX = ['Use Linux 6.1 or later. Linux 7 skips some under load: see the threat model.'];
const COVERED = 'skipped programs had others to stand in. BPF-LSM is never skipped';

function kernelFinding(): Diagnosis {
  const [major = 0, minor = 0] = release().split('.').map(Number);
  const subject = 'kernel';
  if (major * 1000 + minor < 5015)
    return { level: 'fail', subject, text: release(), fix: ['Use Linux 5.15 or later.'] };
  if (existsSync(BTF)) return { level: 'ok', subject, text: `${release()}, with BTF` };
  const fix = ["Use a kernel built with CONFIG_DEBUG_INFO_BTF=y, as Debian's and Ubuntu's are."];
  return { level: 'fail', subject, text: `${release()} has no BTF (${BTF})`, fix };
}

function cgroupFinding(): Diagnosis {
  try {
    return { level: 'ok', subject: 'cgroup v2', text: cgroupRoot() };
  } catch (error) {
    const fix = ['Boot with this parameter: systemd.unified_cgroup_hierarchy=1'];
    return { level: 'fail', subject: 'cgroup v2', text: (error as Error).message, fix };
  }
}

function backendOf({ backend, canary }: Pick<DaemonStatus, 'backend' | 'canary'>): Diagnosis[] {
  const subject = 'backend';
  if (backend !== 'fallback') {
    const found: Diagnosis = { level: 'ok', subject, text: `${backend}: operations are refused before they happen` };
    const rejected: Diagnosis = { level: 'gap', subject: 'BPF-LSM', text: canary.detail, fix: backendFix(canary) };
    return wasRejected(canary) ? [found, rejected] : [found];
  }
  return [
    { level: 'ok', subject, text: 'fallback: connects, execs and opens of watched files are stopped' },
    {
      level: 'gap',
      subject: 'BPF-LSM',
      text: `writes, deletes and renames are refused beforehand only under \`agentknox run\` (${canary.detail})`,
      fix: backendFix(canary),
    },
  ];
}

function backendFindings(daemon: DaemonStatus | undefined): Diagnosis[] {
  if (daemon) return backendOf(daemon);
  if (isPrivileged()) {
    try {
      return backendOf(probeBackend());
    } catch (error) {
      return [{ level: 'fail', subject: 'backend', text: (error as Error).message }];
    }
  }
  const text = 'not checked: only root can load a program to prove it';
  return [{ level: 'unknown', subject: 'backend', text, fix: [`Run: ${withSudo('doctor')}`] }];
}

function daemonFindings(daemon: DaemonStatus | undefined): Diagnosis[] {
  const subject = 'daemon';
  if (!daemon) {
    const able = isPrivileged() || findOnPath('sudo') !== undefined;
    const text = able
      ? 'none answers: only `agentknox run` guards an agent'
      : 'none answers, and sudo is not installed';
    return [
      { level: able ? 'gap' : 'fail', subject, text, fix: [`To guard agents however they start: ${withSudo()}`] },
    ];
  }
  const { pid, policy, dry_run, losses, failed_updates: failed } = daemon;
  const { recursion_misses: misses, covered_misses: covered } = daemon;
  const gap = (text: string, ...fix: string[]): Diagnosis => ({ level: 'gap', subject, text, fix });
  const errors = policy.diagnostics.filter(({ severity }) => severity === 'error');
  const lost = Object.entries(losses).filter(([, count]) => count > 0);
  return [
    { level: 'ok', subject, text: `pid ${pid}, ${policy.rules} ${policy.rules === 1 ? 'rule' : 'rules'}` },
    ...(dry_run ? [gap('a dry run: nothing is refused', 'Set dryRun: false and restart it.')] : []),
    ...(policy.rules === 0 ? [gap('it only observes', 'Copy policies/default/*.yaml to its policyDir.')] : []),
    ...(misses ? [gap(`recursion_misses: the kernel skipped ${misses} hooks`, ...SKIPPING_FIX)] : []),
    ...(covered ? [{ level: 'ok', subject, text: `covered_misses: ${covered} ${COVERED}` } as const] : []),
    ...(policy.invalid ?? []).map((file): Diagnosis => ({
      level: file.last_good ? 'gap' : 'fail',
      subject: 'policy',
      text: describeInvalid(file),
    })),
    ...(failed ? [gap(`failed_updates: the kernel could not record ${failed} facts, such as a file's taint`)] : []),
    ...errors.map(({ text }) => gap(text, 'Correct the file; it is read again at once.')),
    ...lost.map(([where, count]) => gap(`${count} events were lost (${where}); no verdict depends on them`)),
  ];
}

/** A running daemon's word on the backend is taken, which needs no root. */
export function hostFindings(daemon: DaemonStatus | undefined): Diagnosis[] {
  return [kernelFinding(), cgroupFinding(), ...backendFindings(daemon), ...daemonFindings(daemon)];
}
