import { DEFAULT_SOCKET } from '../../control/address';
import type { DashboardLink } from '../../model/dashboard';
import { change, isUnreachable } from '../daemon-link';
import { type SourceOptions, withSources } from '../history/source';
import { printResult } from '../output';
import { startRunsDashboard } from '../ui/start';

async function linkFor(options: SourceOptions): Promise<DashboardLink> {
  // Reading the log here first gives the usual words for a folder that holds none, or that the caller may not read.
  if (options.stateDir !== undefined) {
    await withSources(options, async ([log]) => log?.sessions());
    return startRunsDashboard(options.stateDir);
  }
  try {
    return await change({ ...options, addr: options.addr ?? `unix:${DEFAULT_SOCKET}` }, (client) => client.dashboard());
  } catch (error) {
    if (options.addr !== undefined || !isUnreachable(error)) throw error;
    return startRunsDashboard();
  }
}

export async function ui(options: SourceOptions & { serve?: boolean }): Promise<void> {
  if (options.serve) return (await import('../ui/serve')).serveRuns(options.stateDir);
  const link = await linkFor(options);
  printResult(options, link, link.url);
}
