/** Moves the counts of lost events from the kernel and the sinks into the log's ledger, where they last. */
import type { Supervisor } from '../actors/supervisor';
import type { Hub } from '../export/hub';
import type { Sinks } from '../export/sinks/sink';
import type { SessionView } from '../model/events';
import { type LossCounts, totalLost } from '../model/losses';
import type { Parts } from './parts';

export interface LossParts extends Pick<Parts, 'kernel' | 'hub' | 'log'> {
  supervisor: Pick<Supervisor, 'sessions' | 'views'>;
  /** Counts that began with this process. */
  ownCounts(): LossCounts;
}

export interface LossWatch {
  /** Brings the ledger up to date, and returns its totals. Drain the kernel's rings first, so that each session is known. */
  collect(): LossCounts;
  /** The view, with what its session had lost at the last `collect`. */
  withLosses(this: void, view: SessionView): SessionView;
  /** Collects, and tells the log and the daemon's own log of what is new. */
  report(options?: { stopping: boolean }): void;
}

/** Counts what the sinks give up as they close. */
export async function closeSinks(sinks: Sinks, hub: Hub): Promise<void> {
  const before = sinks.losses();
  await sinks.close();
  countGrowth(hub, before, sinks.losses());
}

function countGrowth(hub: Hub, before: LossCounts, now: LossCounts): void {
  for (const [where, count] of Object.entries(now)) hub.lose(where, count - (before[where] ?? 0));
}

/** Call once the rings have been drained, since only then is it known what an earlier daemon took with it. */
export function watchLosses({ kernel, supervisor, hub, log, ownCounts }: LossParts): LossWatch {
  const { ledger } = hub;
  let own: LossCounts = {};
  let reported = totalLost(hub.losses());

  function collectFromKernel(): LossCounts {
    const counts = { ...kernel.losses() };
    const { crash = 0 } = ledger.followKernel(kernel.instance, counts);
    if (totalLost(counts) === 0) return counts;
    for (const { key } of supervisor.sessions()) {
      const known = ledger.of(key.id);
      // Nothing tells whose events died with a daemon, so they count for every session that it had.
      ledger.charge(key.id, 'crash', crash);
      for (const [where, count] of Object.entries(kernel.lossesOf(key))) {
        ledger.charge(key.id, where, count - (known?.[where] ?? 0));
      }
    }
    return counts;
  }

  function collect(): LossCounts {
    const before = own;
    own = ownCounts();
    countGrowth(hub, before, own);
    const counts = { ...collectFromKernel(), actors: 0, ...own, ...ledger.totals() };
    hub.saveLosses();
    return counts;
  }

  collect();
  return {
    collect,
    withLosses(view) {
      const losses = ledger.of(view.id);
      return losses ? { ...view, losses } : view;
    },
    report({ stopping } = { stopping: false }) {
      const losses = collect();
      if (totalLost(losses) > reported) log.warn({ losses }, 'events were lost');
      reported = totalLost(losses);
      // While the log cannot be written, a notice would only add to the losses.
      if (stopping || !hub.logFault()) hub.announceLosses(() => supervisor.views());
    },
  };
}
