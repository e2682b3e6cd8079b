/** The capture layer by itself, in the test's own process and scoped to a lab, so that a test sees raw chunks. */
import { join } from 'node:path';
import { openCapture } from '../../src/capture/capture';
import { openPool, type Pool } from '../../src/workers/pool';
import { openKernel } from '../../src/kernel-maps';
import type { CaptureReport } from '../../src/model/attachment';
import type { Chunk } from '../../src/model/capture';
import { builtinRules } from '../../src/policy';
import { compile } from '../../src/policy/compile';
import { readHostFacts } from '../../src/sensors/host-facts';
import { readRings } from '../../src/sensors/ring-reader';
import type { Lab } from './lab';

export const HOLD_MS = 2500;

export type CaptureRig = Awaited<ReturnType<typeof startCapture>>;

export async function startCapture(lab: Lab) {
  const errors: unknown[] = [];
  const complain = (fields: object, message: string) => void errors.push({ ...fields, message });
  const log = { info() {}, debug() {}, warn: complain, error: complain };
  const pool = openPool({ log });
  const kernel = await openKernel({
    ...{ backend: 'auto', scope: lab.scope, stateDir: lab.stateDir, pin: false, detect: true, dryRun: false },
    ...{ maxProcesses: 1000, fileTaintTtlMs: 1000, log, sensors: { readRings, readHostFacts } },
    onEvents: (events) => capture.onEvents(events),
    onGateLost() {},
  });
  kernel.stage(compile({ version: '', rules: builtinRules({ protectedPaths: [], protectedSockets: [] }) }, []));
  kernel.flip();

  const rig = {
    kernel,
    errors,
    offsetDBPath: join(lab.site.dir, 'offsetdb'),
    chunks: [] as Chunk[],
    reports: [] as CaptureReport[],
    /** A test may put a slow or failing resolver here. */
    resolve: pool.resolve as Pool['resolve'],
    /** What each stream carried, in the order of first appearance. */
    streams(channel: Chunk['channel'], direction: Chunk['direction']): Buffer[] {
      const parts = new Map<string, Buffer[]>();
      for (const chunk of rig.chunks.filter((each) => each.channel === channel && each.direction === direction)) {
        const key = `${chunk.pid} ${chunk.stream}`;
        if (!parts.get(key)?.push(chunk.bytes)) parts.set(key, [chunk.bytes]);
      }
      return [...parts.values()].map((each) => Buffer.concat(each));
    },
    reset() {
      Object.assign(rig, { chunks: [], reports: [], resolve: pool.resolve });
    },
    async close() {
      await capture.close();
      await kernel.close({ keep: false });
      await pool.close();
    },
  };
  const capture = openCapture({
    ...{ kernel, log, route() {} },
    config: { semanticEnabled: true, captureHoldMs: HOLD_MS, offsetDBPath: rig.offsetDBPath, stateDir: lab.stateDir },
    pool: { resolve: (request) => rig.resolve(request) },
    listener: {
      onChunk: (_, chunk) => void rig.chunks.push(chunk),
      onCapture: (_, report) => void rig.reports.push(report),
      onRefusal() {},
    },
  });
  await kernel.start();
  capture.start();
  return Object.assign(rig, { prepare: capture.prepare });
}
