import { startRunsDashboard } from '../ui/start';
import type { Guard } from './guard';
import { tell } from './notices';

/** A private daemon goes with its run, so where the log is kept, the page is served by a process that stays. */
export async function dashboardLink({ client, lost, keepsLog }: Guard, stateDir?: string): Promise<string> {
  const lasting =
    lost && keepsLog
      ? await startRunsDashboard(stateDir).catch(({ message }: Error) =>
          tell(`${message}. This link ends with the run`),
        )
      : undefined;
  return (lasting ?? (await client.dashboard())).url;
}
