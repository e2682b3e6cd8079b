/** Running processes, as /proc and the cgroup tree show them. A process that has gone reads as undefined. */
import { constants, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

export interface ProcessStatus {
  /** `R`, `S`, `T` and so on. */
  state: string;
  ppid: number;
  processGroup: number;
  /** The device number of its controlling terminal, or 0. */
  terminal: number;
  /** The foreground process group of its terminal, or -1. */
  terminalGroup: number;
  /** Clock ticks since boot. */
  started: number;
}

function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'ENODEV', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

function procFile(pid: number, name: string): string | undefined {
  return unlessGone(() => readFileSync(`/proc/${pid}/${name}`, 'utf8'));
}

export function statusOf(pid: number): ProcessStatus | undefined {
  const stat = procFile(pid, 'stat');
  if (!stat) return undefined;
  // The command's name comes before these, and may hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return {
    state: fields[0] ?? '',
    ppid: Number(fields[1]),
    processGroup: Number(fields[2]),
    terminal: Number(fields[4]),
    terminalGroup: Number(fields[5]),
    started: Number(fields[19]),
  };
}

export function argumentsOf(pid: number): string[] | undefined {
  const text = procFile(pid, 'cmdline');
  return text ? text.replace(/\0$/, '').split('\0') : undefined;
}

export function executableOf(pid: number): string | undefined {
  return unlessGone(() => readlinkSync(`/proc/${pid}/exe`).replace(/ \(deleted\)$/, ''));
}

export function directoryOf(pid: number): string | undefined {
  return unlessGone(() => readlinkSync(`/proc/${pid}/cwd`));
}

/** The paths that the process has open for writing. */
export function filesWrittenBy(pid: number): string[] {
  const folder = `/proc/${pid}/fd`;
  const pathOf = (link: string): string[] => (lstatSync(link).mode & constants.S_IWUSR ? [readlinkSync(link)] : []);
  return (unlessGone(() => readdirSync(folder)) ?? []).flatMap(
    (fd) => unlessGone(() => pathOf(join(folder, fd))) ?? [],
  );
}

/** The variables with these names that the process was started with. Nothing else of its environment is kept. */
export function variablesOf(pid: number, names: readonly string[]): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const entry of procFile(pid, 'environ')?.split('\0') ?? []) {
    const name = names.find((candidate) => entry.startsWith(`${candidate}=`));
    // Copied, because a slice would keep the whole environment alive.
    if (name) variables[name] ??= Buffer.from(entry.slice(name.length + 1)).toString();
  }
  return variables;
}

export function environmentOf(pid: number): Record<string, string> {
  const entries = procFile(pid, 'environ')?.split('\0') ?? [];
  return Object.fromEntries(
    entries.map((entry) => [entry.split('=', 1)[0] ?? '', entry.slice(entry.indexOf('=') + 1)]),
  );
}

/** The absolute directory of the process's cgroup, given where cgroup v2 is mounted. */
export function cgroupOf(pid: number, cgroupRoot: string): string | undefined {
  const path = /^0::(.*)$/m.exec(procFile(pid, 'cgroup') ?? '')?.[1];
  return path === undefined ? undefined : join(cgroupRoot, path).replace(/\/$/, '');
}

/** Every process; or, with a scope, those of that cgroup and the ones below it, found without touching /proc. */
export function listProcesses(scope?: string): number[] {
  if (scope === undefined) {
    return readdirSync('/proc')
      .map(Number)
      .filter((pid) => pid > 0);
  }
  const own = unlessGone(() => readFileSync(join(scope, 'cgroup.procs'), 'utf8')) ?? '';
  const below = unlessGone(() => readdirSync(scope, { withFileTypes: true })) ?? [];
  return [
    ...own
      .split('\n')
      .map(Number)
      .filter((pid) => pid > 0),
    ...below.filter((entry) => entry.isDirectory()).flatMap((entry) => listProcesses(join(scope, entry.name))),
  ];
}
