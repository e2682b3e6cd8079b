/** A model on the lab's loopback, and a minimal agent that talks to it. */
import type { ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { listenInside } from '../test/agents';
import { issueCertificates } from '../test/agents/certificates';
import type { Lab } from '../test/harness';

/** Sends each line as a request, parses the events of the reply, and prints the milliseconds that it took. */
const AGENT = `(async () => {
  for await (const body of require('readline').createInterface(process.stdin)) {
    const start = performance.now();
    const request = require('https').request(process.argv[2], { method: 'POST', headers: { 'content-type': 'application/json' } });
    const [input] = await require('events').once(request.end(body), 'response');
    for await (const line of require('readline').createInterface(input)) if (line.startsWith('data: ')) JSON.parse(line.slice(6));
    console.log(performance.now() - start);
  }
})();`;

export type Answer = (response: ServerResponse) => unknown;

export interface Talker {
  pid: number;
  /** Resolves with the milliseconds that the agent took to send the messages and read the answer. */
  ask(messages: object[], answer: Answer): Promise<number>;
}

/** An agent whose script is called `bin/gemini` is detected. */
export async function startModel(lab: Lab): Promise<{ talker(script: string): Talker; close(): void }> {
  const { key, cert, authority } = issueCertificates(lab.mkdir('tls'));
  const listener = await listenInside(lab);
  const url = `https://127.0.0.1:${(listener.address() as AddressInfo).port}/v1/messages`;
  let next: Answer;
  const server = createServer({ key, cert, keepAliveTimeout: 0 }, async (request, response) => {
    await text(request);
    await next(response.writeHead(200, { 'content-type': 'text/event-stream' }));
    response.end();
  }).listen(listener);

  function talker(script: string): Talker {
    const agent = lab.spawn(['node', lab.write(script, AGENT), url], { env: { NODE_EXTRA_CA_CERTS: authority } });
    agent.stderr.pipe(process.stderr);
    const times = createInterface(agent.stdout)[Symbol.asyncIterator]();
    return {
      pid: agent.pid!,
      async ask(messages, answer) {
        next = answer;
        agent.stdin.write(`${JSON.stringify({ messages })}\n`);
        const { value, done } = await times.next();
        if (done) throw new Error('the agent has exited');
        return Number(value);
      },
    };
  }
  return { talker, close: () => server.close().closeAllConnections() };
}
