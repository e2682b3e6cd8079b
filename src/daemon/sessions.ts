/** The supervisor, wired to the kernel, the pool, the log and the host. */
import { rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { SessionContext } from '../../statecharts/session';
import { SYSTEM_CLOCK } from '../actors/clock';
import type { Snapshot } from '../actors/session/snapshot';
import { Supervisor } from '../actors/supervisor';
import { openBodies } from '../export/bodies';
import { readOwnedPart } from '../export/owned-file';
import { openScriptArchive } from '../export/script-archive';
import { cgroupRoot } from '../kernel-maps';
import type { Authority } from '../model/approval';
import type { CaptureListener } from '../model/attachment';
import type { OperationEvent, SessionKey } from '../model/kernel';
import { orWarn } from '../model/log';
import { openSecrets } from '../secrets';
import { environmentOf, filesWrittenBy } from '../sensors/processes';
import { redactArguments, redactContent } from '../sensors/redaction';
import { holderOf } from './approvals';
import { eventIds } from '../sessions/event-ids';
import type { Journal } from '../sessions/journal';
import type { Pool } from '../workers/pool';
import { withoutPrompts } from '../sessions/privacy';
import { checkCopy } from '../sessions/copies';
import { readProfile } from '../sessions/profile';
import { moveSession, removeSessionCgroup } from '../sessions/cgroups';
import { openViews } from '../sessions/views';
import type { Parts } from './parts';
import { openUndo } from './undo';

export interface Sessions {
  supervisor: Supervisor;
  captureListener: CaptureListener;
  /** Finds the transcripts of the sessions that are older than this daemon. */
  resumeTranscripts(): void;
  /** `listener` is called whenever a session's user and workspace have been found. */
  onIdentified(listener: () => void): void;
  /** Stops the actors, and waits for the copies and removals that they began. */
  close(): Promise<void>;
}

export function openSessions(parts: Parts, pool: Pool, journal: Journal, authority: Authority): Sessions {
  const { config, kernel, generations, hub, log } = parts;
  const archive = openScriptArchive({ dir: config.archiveDir, limitMiB: config.archiveMiB, log });
  const cgroupParent = config.manageCgroup ? join(config.scope ?? cgroupRoot(), config.cgroupParent) : undefined;
  const undo = config.undo ? openUndo(parts) : undefined;
  const views = openViews(kernel);
  let identified = (): void => {};
  let removals: Promise<unknown> = Promise.resolve();

  function confine(parent: string, session: SessionContext['session']): void {
    orWarn(log, { session: session.id }, 'could not move the session to a cgroup of its own', () => {
      if (kernel.session(session)) moveSession(parent, session.id, () => kernel.members(session));
    });
  }

  function store({ session, profile }: SessionContext, event: OperationEvent): void {
    void archive.store({
      sessionId: session.id,
      pid: event.pid,
      uid: event.uid,
      gids: [event.gid, ...(event.uid === session.uid ? (profile?.gids ?? []) : [])],
      path: event.resource,
      view: views.of(session),
      reason: event.runsWritten === 'script' ? 'interpreter-script' : 'agent-written-executable',
      argv: config.capturePrompts
        ? (event.argv ?? [])
        : redactArguments(event.argv ?? [], !event.facts.includes('child')),
    });
  }

  /** Waits for all that still reads the session's files. */
  async function releaseView(session: SessionKey): Promise<void> {
    const actor = supervisor.find(session.serial);
    await Promise.allSettled([actor?.finished, actor?.armed()]);
    await archive.idle();
    views.release(session);
  }

  function onEnded({ context: { session, blocks } }: Snapshot): void {
    log.info({ session: session.id, blocks }, 'session ended');
    void releaseView(session);
    if (cgroupParent) {
      const removal = removeSessionCgroup(cgroupParent, session.id).catch((error: unknown) => {
        log.warn({ session: session.id, err: error }, "could not remove the session's cgroup");
      });
      removals = removals.then(() => removal);
    }
  }

  const supervisor = new Supervisor({
    kernel,
    pool,
    log,
    clock: SYSTEM_CLOCK,
    authority,
    nodeName: config.nodeName,
    dryRun: config.dryRun,
    redact: config.capturePrompts ? undefined : redactContent,
    keepBody: openBodies(config.stateDir, log).keep,
    generations: () => generations.live(),
    ruleBook: (generation) => generations.book(generation),
    eventId: eventIds(),
    readProfile: (context) =>
      readProfile(context, kernel, config, views.of(context.session)).finally(() => identified()),
    viewOf: views.of,
    checkCopy: (session, pid) => checkCopy(kernel, session, pid),
    confine: cgroupParent ? (session) => confine(cgroupParent, session) : undefined,
    isUnattended: (snapshot) => holderOf(snapshot, config.approvals).unattended,
    markUnattended: (session) => kernel.reasonWriter.markUnattended(session),
    transcripts: config.semanticEnabled ? { read: readOwnedPart, readStore: pool.readStore } : undefined,
    openUndo: undo?.open,
    openSecrets: (session, profile) =>
      openSecrets({
        kernel: kernel.secrets,
        serial: session.serial,
        owner: { uid: session.uid, gids: profile()?.gids ?? [], view: views.of(session) },
        workspaces: () => profile()?.roots.flatMap(({ kind, path }) => (kind === 'workspace' ? path : [])) ?? [],
        variables() {
          // The first process may have exited, and its pid may now be another's.
          const members = kernel.members(session);
          const pid = members.includes(session.rootPid) ? session.rootPid : members[0];
          return pid ? environmentOf(pid) : {};
        },
      }),
    publish: (envelopes) => hub.publish(config.capturePrompts ? envelopes : envelopes.map(withoutPrompts)),
    countLost: (events, session) => hub.lose('actors', events, session),
    archive: store,
    save: (snapshot) => journal.write('session', snapshot.context.session.id, snapshot),
    discard: (id) => journal.remove('session', id),
    onStarted({ context: { session, origin } }) {
      log.info({ session: session.id, agent: session.agent, pid: session.rootPid, origin }, 'session started');
    },
    onEnded,
  });

  return {
    supervisor,
    captureListener: {
      onChunk: ({ serial }, chunk) => supervisor.find(serial)?.send({ type: 'chunk', chunk }),
      onCapture: ({ serial }, report) => supervisor.find(serial)?.send({ type: 'probes', report }),
      mayTalk: ({ serial }) => supervisor.find(serial)?.undoable(),
      onExposure: ({ serial }, exposure) => supervisor.find(serial)?.send({ type: 'exposure', exposure }),
      onUnread: ({ serial }, pid) => supervisor.find(serial)?.send({ type: 'awaits-reading', pid }),
      onRefusal: ({ serial }, refusal) => supervisor.find(serial)?.send({ type: 'query-refused', refusal }),
    },
    onIdentified: (listener) => void (identified = listener),
    resumeTranscripts() {
      for (const session of supervisor.living()) {
        const agents = kernel.members(session.key).filter((pid) => kernel.capture.roleOf(session.key, pid) === 'agent');
        for (const pid of agents) session.send({ type: 'open-files', pid, paths: filesWrittenBy(pid) });
      }
    },
    async close() {
      await supervisor.idle();
      supervisor.stop();
      await Promise.all([archive.idle(), removals, undo?.close()]);
      // This fails, as it should, while the parent holds a session or a cgroup of someone else's.
      if (cgroupParent && cgroupParent !== config.scope) await rmdir(cgroupParent).catch(() => {});
    },
  };
}
