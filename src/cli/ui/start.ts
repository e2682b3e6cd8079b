import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { resolve } from 'node:path';
import type { DashboardLink } from '../../model/dashboard';
import { packagePath } from '../../model/package-path';
import { firstLine } from '../run/first-line';

export type ServerReply = DashboardLink | { error: string };

/** Starts a server for the caller's runs, or for one state directory. It outlives the caller: see `serveRuns`. */
export async function startRunsDashboard(stateDir?: string): Promise<DashboardLink> {
  const args = [packagePath('bin/akctl'), 'ui', '--serve', ...(stateDir ? ['--state-dir', resolve(stateDir)] : [])];
  const server = spawn(process.execPath, args, { cwd: '/', detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
  // That shows as a missing reply.
  server.on('error', () => undefined);
  const line = await firstLine(server.stdout);
  server.stdout.destroy();
  (server.stdin as Socket).unref();
  server.unref();
  const reply = line ? (JSON.parse(line) as ServerReply) : { error: 'its server died while starting' };
  if ('error' in reply) throw new Error(`cannot open the dashboard: ${reply.error}`);
  return reply;
}
