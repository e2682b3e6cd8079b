/** What callers of the control server get. */
import { native } from '../../native/binding';
import { SESSION_CHART } from '../../statecharts/describe';
import { statesOf } from '../actors/session/snapshot';
import { openApproverApi } from '../approvals/approver-api';
import type { ControlPorts, Credentials, LaunchRequest, RuleSummary, SessionDetail } from '../control/ports';
import { readAudit } from '../export/audit-trail';
import { openBodies } from '../export/bodies';
import { openHistory } from '../history';
import { exceptionFor } from '../history/exception';
import type { Order } from '../model/orders';
import { packageVersion } from '../model/version';
import { enforcement } from '../policy';
import { findAccount } from '../sensors/accounts';
import { askUndo } from '../undo/restore/ask';
import { statusOf } from '../sensors/processes';
import { arm, failureOf, launch } from '../sessions/adoption';
import { commandLineOf } from '../sessions/privacy';
import { takeLeftAudits } from './audits';
import type { Approvals } from './approvals';
import type { Fences } from './fences';
import { addException } from '../reload/exceptions';
import { isOwnedAt, type LocalPolicies } from '../reload/local-policies';
import { whereaboutsOf } from './local-watch';
import { summarizeRules } from './rule-summaries';
import type { LossWatch } from './losses';
import type { Parts } from './parts';
import type { Sessions } from './sessions';
import { workerPort } from './worker-port';

const COMMAND_LIMIT = 512;
/** They travel in an error's header, which has little room. */
const NOTES_TOLD = 10;

export interface ControlParts extends Parts {
  approvals: Approvals;
  fences: Fences;
  local: LocalPolicies;
  sessions: Sessions;
  losses: LossWatch;
  isPrivate: boolean;
}

function rulesInForce({ generations, kernel, config }: ControlParts): RuleSummary[] {
  const { set } = generations.live()[0] ?? {};
  if (!set) return [];
  return summarizeRules(set, generations.sources, (rule) => {
    const { enforced, when } = enforcement(rule, kernel.backend, set);
    return config.dryRun && enforced ? { enforced: false, when: 'dry run: only reported' } : { enforced, when };
  });
}

/** The command is still held, so it starts under its user's and its repository's rules, or not at all. */
async function launchWithLocal(parts: ControlParts, request: LaunchRequest): ReturnType<ControlPorts['launch']> {
  const { kernel, generations, local, log } = parts;
  const { supervisor } = parts.sessions;
  const session = await launch({ kernel, supervisor, log }, request);
  try {
    await generations.followLocal();
    const places = whereaboutsOf(session.snapshot);
    const { diagnostics, incomplete } = local.report((owner) => places.some((place) => isOwnedAt(owner, place)));
    const notes = diagnostics.map(({ text }) => text);
    if (incomplete) throw new Error([...notes.slice(0, NOTES_TOLD), 'A policy file is invalid'].join('\n'));
    return { ...supervisor.view(session), ...(notes.length > 0 && { policy_notes: notes.slice(0, NOTES_TOLD) }) };
  } catch (error) {
    session.send({ type: 'kill', cause: 'its policies could not be loaded' });
    throw error;
  }
}

function inspect(
  { config, kernel, generations, sessions: { supervisor }, hub, losses }: ControlParts,
  id: string,
): SessionDetail {
  // The answer, and the log, then cover everything that the session did before the question.
  kernel.drain();
  hub.flush();
  losses.collect();
  const session = supervisor.named(id);
  const view = losses.withLosses(supervisor.view(session));
  const [generation] = generations.live();
  const { roots } = session;
  const rules = (generation && session.rulesIn(generation)) ?? [];
  const armed = rules
    .flatMap((index) => generation?.set.rules[index] ?? [])
    .filter((rule) => !rule.signal && !rule.event);
  const processes = (view.members ?? []).map((pid) => {
    const node = session.process(pid);
    const command = commandLineOf(pid, config.capturePrompts)?.slice(0, COMMAND_LIMIT) ?? node?.exe ?? '';
    return { pid, ppid: node?.ppid ?? statusOf(pid)?.ppid ?? 0, command };
  });
  return { session: view, states: statesOf(session.snapshot), roots, armed: armed.map(({ name }) => name), processes };
}

export function controlPorts(parts: ControlParts): ControlPorts {
  const { config, kernel, generations, sessions, log, losses } = parts;
  const { supervisor } = sessions;
  const identity = { version: packageVersion(), pid: process.pid, started: new Date().toISOString() };

  async function order(id: string, verb: Order, by: Credentials): Promise<void> {
    // An event still in the rings must not undo the order, or seem to come after it.
    kernel.drain();
    const session = supervisor.named(id);
    const done = session.send({ type: verb, cause: `${verb} ordered by uid ${by.uid}` });
    const { uid } = session.key;
    parts.hub.audit({ action: `session.${verb}`, by: { uid: by.uid, pid: by.pid }, session_id: id, uid });
    log.info({ session: id, uid: by.uid, pid: by.pid }, `${verb} ordered`);
    if (!done) throw failureOf(session);
    // A posture restricts through the rules that it arms.
    if (verb === 'quarantine' || verb === 'release') await arm(session);
  }

  const ports: Omit<ControlPorts, 'worker'> = {
    approvals: openApproverApi(parts.approvals.approvalService),
    sessions: () => supervisor.views().map(losses.withLosses),
    inspect: (id) => inspect(parts, id),
    rules: () => rulesInForce(parts),
    localDiagnostics: (sees) => parts.local.report(({ uid }) => sees(uid)).diagnostics,
    charts: () => [
      SESSION_CHART,
      ...(generations.live()[0]?.set.charts ?? []).map(({ name, root }) => ({ name, root })),
    ],
    history: openHistory({
      stateDir: config.stateDir,
      walDir: config.walDir,
      live() {
        kernel.drain();
        parts.hub.flush();
        losses.collect();
        return supervisor.views();
      },
    }),
    draftException: (explanation) =>
      exceptionFor(explanation, generations.live()[0]?.set ?? { version: '', rules: [] }),
    allow: (explanation) => addException(generations, explanation),
    status: () => ({
      ...identity,
      backend: kernel.backend,
      canary: kernel.canary,
      dry_run: config.dryRun,
      scope: config.scope,
      ...(parts.isPrivate && { private: true }),
      keep_env: config.keepEnv,
      capture_prompts: config.capturePrompts,
      policy: generations.status(),
      losses: losses.collect(),
      recursion_misses: kernel.recursionMisses(),
      ...(kernel.backend === 'bpf-trace' && { covered_misses: kernel.coveredMisses() }),
      failed_updates: kernel.failedUpdates(),
      restarts_calls: kernel.restartsCalls(),
      attends: true,
    }),
    order,
    reload: (by) => generations.reload(undefined, by && { uid: by.uid, pid: by.pid }),
    askUndo: async (uid, id, question) =>
      askUndo([config.stateDir], { uid, gids: (await findAccount(uid))?.gids ?? [] }, id, question),
    auditTrail(query, visible) {
      takeLeftAudits(parts);
      return readAudit(config.walDir, query, visible);
    },
    expand: (handle, sees) => openBodies(config.stateDir, log).expand(handle, sees),
    fence: (port) => parts.fences.dashboard(port),
    launch: (request) => launchWithLocal(parts, request),
    async ended(id) {
      const session = supervisor.named(id);
      await session.finished;
      // The end travels in the urgent ring, and can overtake the session's last ordinary events.
      kernel.drain();
      losses.collect();
      return losses.withLosses(supervisor.view(session));
    },
    sessionOf: (pid) => kernel.sessionOf(pid),
    peerCredentials: (fd) => native.peerCredentials(fd),
  };
  return { ...ports, worker: workerPort(parts, supervisor, ports) };
}
