/** Keeps one process's TLS code probed, as it maps more. */
import type { CaptureKernel } from '../kernel-maps/capture';
import type { SessionKey } from '../model/kernel';
import type { AttachPlan } from '../model/probes';
import { codeMappings, holdFile, type Mapping } from './tls/mappings';
import { planOf } from './tls/plan';
import type { Resolutions } from './resolutions';

/** A range can be split or unmapped while it is being opened. */
const ATTEMPTS = 3;
const MAX_FILES = 512;

export interface ProbeResult {
  /** For the last file that has probes, or else for the executable. */
  plan?: AttachPlan;
  /** For each file that could not be probed, the reason. */
  doubts: string[];
}

export interface ProbedProcess {
  /**
   * Probes the code that was mapped since the last scan. Overlapping calls share one. Undefined if the process has
   * gone.
   */
  scan(): Promise<ProbeResult | undefined>;
  close(): Promise<void>;
}

const isMissing = (error: unknown): boolean =>
  ['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '');

export function probeProcess(
  kernel: CaptureKernel,
  resolutions: Resolutions,
  session: SessionKey,
  pid: number,
): ProbedProcess {
  const files = new Map<string, ProbeResult>();
  const links: number[] = [];
  let closed = false;
  let latest: Promise<ProbeResult | undefined> = Promise.resolve(undefined);
  let isQueued = false;
  const isLive = (): boolean => !closed && kernel.roleOf(session, pid) !== undefined;

  async function probeFile({ link, path }: Mapping, executable: string): Promise<ProbeResult> {
    const file = await holdFile(link);
    if (!file) return { doubts: [] };
    try {
      const { probes, doubts, identity } = await resolutions.of(file);
      if (probes.length && isLive()) links.push(...(await kernel.attach(pid, file.path, probes)));
      return { plan: planOf(executable, path, probes, identity), doubts };
    } finally {
      await file.close();
    }
  }

  async function probeAll(): Promise<ProbeResult> {
    const mappings = await codeMappings(pid);
    const executable = mappings[0]?.path ?? '';
    const fresh = mappings.filter(({ key }) => !files.has(key)).slice(0, MAX_FILES - files.size);
    if (fresh.length) resolutions.refresh();
    for (const mapping of fresh) {
      const { plan, doubts } = await probeFile(mapping, executable).catch((error: Error): ProbeResult => {
        if (isMissing(error)) throw error;
        return { doubts: [error.message] };
      });
      files.set(mapping.key, { plan, doubts: doubts.map((doubt) => `${mapping.path}: ${doubt}`) });
    }
    const mapped = new Set(mappings.map(({ key }) => key));
    const current = [...files].flatMap(([key, result]) => (mapped.has(key) ? [result] : []));
    const probed = current.findLast(({ plan }) => plan && plan.coverage !== 'none');
    return {
      plan: (probed ?? files.get(mappings[0]?.key ?? ''))?.plan,
      doubts: current.flatMap(({ doubts }) => doubts),
    };
  }

  async function attempt(left: number): Promise<ProbeResult | undefined> {
    if (!isLive()) return undefined;
    try {
      const result = await probeAll();
      return isLive() ? result : undefined;
    } catch (error) {
      if (!isMissing(error)) return { doubts: [(error as Error).message] };
      return left > 1 ? attempt(left - 1) : undefined;
    }
  }

  return {
    scan() {
      if (isQueued) return latest;
      isQueued = true;
      return (latest = latest.then(() => {
        isQueued = false;
        return attempt(ATTEMPTS);
      }));
    },
    async close(): Promise<void> {
      closed = true;
      kernel.forget(pid);
      await latest;
      await kernel.detach(links.splice(0));
    },
  };
}
