/** The process behind a link that no daemon serves. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { listen, LOOPBACK } from '../../control/web/listener';
import { answersForRuns } from './runs';
import type { ServerReply } from './start';

/** It ends once its starter has gone and no page has asked for this long. */
const IDLE_MS = 15 * 60_000;

/** The kernel refuses the port to sessions, so a process that cannot reach its own port is in one. */
async function checkOutsideSession(port: number): Promise<void> {
  const probe = connect(port, LOOPBACK);
  await once(probe, 'connect').catch((cause: NodeJS.ErrnoException) => {
    throw new Error(`this process may not connect to port ${port} (${cause.code}), as none in an agent's session may`, {
      cause,
    });
  });
  probe.destroy();
}

/** Prints a `ServerReply`, and nothing after it. The starter holds standard input open for as long as it runs. */
export async function serveRuns(stateDir?: string): Promise<never> {
  const reply = (message: ServerReply): Promise<unknown> =>
    new Promise((resolve) => process.stdout.write(`${JSON.stringify(message)}\n`, resolve));
  const starterGone = once(process.stdin.resume(), 'close').catch(() => undefined);
  let askedAt = 0;
  try {
    const answerFor = answersForRuns(stateDir);
    const answer = (name: string, _caller: unknown, body: unknown): Promise<unknown> => {
      askedAt = performance.now();
      return answerFor(name, body);
    };
    const listener = await listen({ command: 'akctl ui', answer });
    await checkOutsideSession(listener.port);
    await answerFor('overview', {});
    await reply(listener.link({ uid: process.getuid?.(), seesAll: false }));
  } catch (error) {
    await reply({ error: (error as Error).message });
    process.exit(1);
  }
  await starterGone;
  askedAt = performance.now();
  for (let left; (left = askedAt + IDLE_MS - performance.now()) > 0;) await pause(left);
  process.exit(0);
}
