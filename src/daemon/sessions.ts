/** The supervisor, wired to the kernel, the pool, the log and the host. */
import { EventEmitter, once } from 'node:events';
import { rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { SessionContext } from '../../statecharts/session';
import type { Log } from '../actors/ports';
import type { Snapshot } from '../actors/session/snapshot';
import { Supervisor } from '../actors/supervisor';
import { openBodies } from '../export/bodies';
import type { ApprovalService } from '../approvals/approval-service';
import type { Hub } from '../export/hub';
import { readOwnedPart } from '../export/owned-file';
import { openScriptArchive } from '../export/script-archive';
import { cgroupRoot } from '../kernel-maps';
import type { CaptureKernel } from '../kernel-maps/capture';
import type { CaptureListener } from '../model/attachment';
import type { ReasonWriter } from '../kernel-maps/reason-writer';
import type { Kernel, KernelEvent, OperationEvent } from '../model/kernel';
import { redactArguments, redactContent } from '../sensors/redaction';
import { holderOf } from './approvals';
import type { Config } from './config';
import { openConversations } from '../actors/session/conversation/decoding';
import { eventIds } from '../sessions/event-ids';
import type { Generations } from '../reload/generations';
import type { Journal } from '../sessions/journal';
import type { Pool } from '../workers/pool';
import { withoutPrompts } from '../sessions/privacy';
import { readProfile } from '../sessions/profile';
import { moveSession, removeSessionCgroup } from '../sessions/cgroups';
import { openTranscripts } from '../actors/session/conversation/transcripts';

export interface SessionParts {
  config: Config;
  kernel: Kernel & { reasonWriter: Pick<ReasonWriter, 'markUnattended'> };
  pool: Pool;
  generations: Generations;
  journal: Journal;
  hub: Hub;
  approvalService: ApprovalService;
  log: Log;
}

export interface Sessions {
  supervisor: Supervisor;
  captureListener: CaptureListener;
  /** Takes the kernel's events. */
  route(events: KernelEvent[]): void;
  /** Finds the transcripts of the sessions that are older than this daemon. */
  resumeTranscripts(capture: Pick<CaptureKernel, 'roleOf'>): void;
  /** Resolves once the session has ended and its last event is published. */
  ended(id: string): Promise<void>;
  /** Stops the actors, and waits for the copies and removals that they began. */
  close(): Promise<void>;
}

export function openSessions(parts: SessionParts): Sessions {
  const { config, kernel, pool, generations, journal, hub, approvalService, log } = parts;
  const archive = openScriptArchive({ dir: config.archiveDir, limitMiB: config.archiveMiB, log });
  const cgroupParent = config.manageCgroup ? join(config.scope ?? cgroupRoot(), config.cgroupParent) : undefined;
  const endings = new EventEmitter().setMaxListeners(0);
  const conversations = openConversations((serial) => supervisor.find(serial), log);
  const transcripts = config.semanticEnabled
    ? openTranscripts(conversations, pool.readStore, log, readOwnedPart)
    : undefined;
  /** By session id: the reading and judging that is left of a session that has ended. */
  const lastWords = new Map<string, Promise<void>>();
  let removals: Promise<unknown> = Promise.resolve();

  /** A transcript is noticed before its session can end, and a connection is freed after its last chunk. */
  function route(events: KernelEvent[]): void {
    for (const event of events) {
      if (event.type !== 'operation') continue;
      const session = event.action === 'write' ? supervisor.find(event.serial) : undefined;
      if (session && session.snapshot.value.lifecycle !== 'ended') transcripts?.notice(session, event);
      if (event.action === 'exit') conversations.close(event.serial, event.pid);
    }
    supervisor.route(events);
  }

  async function hearOut({ id, serial }: SessionContext['session']): Promise<void> {
    const session = supervisor.named(id);
    await transcripts?.finish(session);
    await session.dialogue.idle();
    conversations.close(serial);
    lastWords.delete(id);
  }

  function confine({ session }: SessionContext, parent: string): void {
    try {
      moveSession(parent, session.id, () => kernel.members(session));
    } catch (error) {
      log.warn({ session: session.id, err: error }, 'could not move the session to a cgroup of its own');
    }
  }

  function store({ session, profile }: SessionContext, event: OperationEvent): void {
    void archive.store({
      sessionId: session.id,
      pid: event.pid,
      uid: event.uid,
      gids: [event.gid, ...(event.uid === session.uid ? (profile?.gids ?? []) : [])],
      path: event.resource,
      reason: event.runsWritten === 'script' ? 'interpreter-script' : 'agent-written-executable',
      argv: config.capturePrompts
        ? (event.argv ?? [])
        : redactArguments(event.argv ?? [], !event.facts.includes('child')),
    });
  }

  function onEnded({ context: { session, blocks } }: Snapshot): void {
    log.info({ session: session.id, blocks }, 'session ended');
    if (cgroupParent) {
      const removal = removeSessionCgroup(cgroupParent, session.id).catch((error: unknown) => {
        log.warn({ session: session.id, err: error }, "could not remove the session's cgroup");
      });
      removals = removals.then(() => removal);
    }
    lastWords.set(session.id, hearOut(session));
    endings.emit(session.id);
  }

  const supervisor = new Supervisor({
    kernel,
    pool,
    log,
    authority: approvalService,
    nodeName: config.nodeName,
    dryRun: config.dryRun,
    redact: config.capturePrompts ? undefined : redactContent,
    keepBody: openBodies(config.stateDir, log).keep,
    generations: () => generations.live(),
    ruleBook: (generation) => generations.book(generation),
    eventId: eventIds(),
    profile(context) {
      const { id, agent, rootPid } = context.session;
      log.info({ session: id, agent, pid: rootPid, origin: context.origin }, 'session started');
      if (cgroupParent && kernel.session(context.session)) confine(context, cgroupParent);
      return readProfile(context, kernel, config);
    },
    publish(envelopes) {
      approvalService.observe(envelopes);
      hub.publish(config.capturePrompts ? envelopes : envelopes.map(withoutPrompts));
    },
    archive: store,
    save(snapshot) {
      const { id } = snapshot.context.session;
      if (holderOf(snapshot, config.approvals).unattended) kernel.reasonWriter.markUnattended(snapshot.context.session);
      if (snapshot.value.lifecycle === 'ended') journal.remove('session', id);
      else journal.write('session', id, snapshot);
    },
    onEnded,
  });

  return {
    supervisor,
    captureListener: conversations,
    route,
    resumeTranscripts({ roleOf }) {
      for (const session of supervisor.living()) {
        const key = session.snapshot.context.session;
        for (const pid of kernel.members(key)) if (roleOf(key, pid) === 'agent') transcripts?.resume(session, pid);
      }
    },
    async ended(id) {
      if (supervisor.named(id).snapshot.value.lifecycle !== 'ended') await once(endings, id);
      await lastWords.get(id);
    },
    async close() {
      transcripts?.close();
      await Promise.all(lastWords.values());
      supervisor.stop();
      await Promise.all([archive.idle(), removals]);
      // This fails, as it should, while the parent holds a session or a cgroup of someone else's.
      if (cgroupParent && cgroupParent !== config.scope) await rmdir(cgroupParent).catch(() => {});
    },
  };
}
