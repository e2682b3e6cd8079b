/** What the daemon tells its aggregator about itself. */
import { ofAllAgents } from '../agents/catalog';
import { isDetected } from '../agents/recognise';
import type { DaemonStatus } from '../control/ports';
import type { SessionView } from '../model/events';
import type { Heartbeat } from '../model/fleet';
import { type Config } from './config-schema';

/** These keep a heartbeat within the 64 KiB that an aggregator takes. */
const SESSIONS_TOLD = 1024;
const FILES_TOLD = 8;
const PATH_LENGTH = 256;

export function heartbeatOf(
  status: DaemonStatus,
  sessions: SessionView[],
  config: Config,
  intervalMs: number,
): Heartbeat {
  const { version, started, backend, canary, dry_run, scope, policy, losses, log_fault } = status;
  const live = sessions.filter(({ state }) => state === 'active');
  const refused = live.filter(({ blocks }) => blocks > 0).slice(0, SESSIONS_TOLD);
  const neverLoaded = policy.invalid.filter(({ last_good }) => !last_good).slice(0, FILES_TOLD);
  const commands = (detected: boolean): string[] =>
    ofAllAgents((agent) => (isDetected(agent, config.agentSignatures) === detected ? [agent.command] : []));
  return {
    ...{ version, started, backend, canary, dry_run, scope, losses, log_fault },
    policy_version: policy.digest,
    rules: policy.rules - policy.exceptions,
    exceptions: policy.exceptions,
    policy_errors: policy.diagnostics.filter(({ severity }) => severity === 'error').length,
    never_loaded: neverLoaded.map(({ path }) => path.slice(-PATH_LENGTH)),
    capture: config.semanticEnabled,
    detects: commands(true),
    misses: commands(false),
    sessions: live.length,
    blocks: Object.fromEntries(refused.map(({ id, blocks }) => [id, blocks])),
    interval_ms: intervalMs,
  };
}
