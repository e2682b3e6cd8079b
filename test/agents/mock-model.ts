/** A model that plays a script over HTTPS, in whichever dialect it is addressed. */
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { createSecureServer, type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import type { AddressInfo, Server, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { type WebSocket, WebSocketServer } from 'ws';
import { CODINGS, decoded } from './codings';
import type { Certificates } from './certificates';
import type { Dialect, ModelEvent, Reply, ToolCall } from './dialect';
import { anthropic } from './dialects/anthropic';
import { converse, invoke } from './dialects/bedrock';
import { chat } from './dialects/chat';
import { codeAssist, gemini } from './dialects/gemini';
import { responseEvents, responses, type ResponsesRequest } from './dialects/responses';
import { Services } from './services';

const DIALECTS: Dialect<unknown>[] = [anthropic, chat, codeAssist, converse, gemini, invoke, responses];

/** What the model says when its script is over. */
export const LAST_WORDS = 'The script is over.';

/** A function keeps the agent waiting for its turn while the test does something else. A list is called in parallel. */
export type Step = ToolCall | ToolCall[] | (() => Promise<ToolCall>);

export interface SeenRequest {
  transport: 'http/1.1' | 'h2' | 'websocket';
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

export class MockModel {
  readonly url: string;
  /** Every model request, in order. */
  readonly requests: SeenRequest[] = [];
  /** What the agent reported for each step so far. */
  results: string[] = [];
  /** Rejects if a step throws or a request cannot be understood. */
  readonly failure: Promise<never>;
  /** The content encoding of streamed replies. */
  coding = 'identity';
  /** Each request needs a new connection, as it does after a pause. */
  hangsUp = false;
  readonly services = new Services();
  /** Awaited between an Anthropic tool call's input and the event that lets the agent run it. */
  beforeRunning?: () => Promise<unknown>;
  private fail!: (error: unknown) => void;
  private readonly server;
  private readonly connections = new Set<Socket>();
  private responseCount = 0;

  /** Takes over `listener`, which may belong to another network namespace. */
  constructor(
    listener: Server,
    { key, cert }: Certificates,
    private readonly script: Step[],
    private onClose?: () => void,
  ) {
    this.url = `https://127.0.0.1:${(listener.address() as AddressInfo).port}`;
    this.failure = new Promise((_, reject) => (this.fail = reject));
    const verifyClient = ({ req }: { req: IncomingMessage }) => this.services.accepts(req.headers);
    const webSockets = new WebSocketServer({ noServer: true, perMessageDeflate: true, verifyClient });
    this.server = createSecureServer({ key, cert, allowHTTP1: true })
      .on('connection', (socket) => this.connections.add(socket))
      .on('request', (request, response) => this.answer(request, response).catch(this.fail))
      .on('upgrade', (request, socket, head) => webSockets.handleUpgrade(request, socket, head, this.converse))
      .listen(listener);
  }

  /** Takes a connection that came some other way than to the listener. */
  accept(socket: Duplex): void {
    this.server.emit('connection', socket);
  }

  close(): void {
    this.onClose?.();
    this.onClose = undefined;
    this.server.close();
    for (const socket of this.connections) socket.destroy();
  }

  /** The number of results in a request says which step is due, so a retry gets the same one again. */
  private async play<Request>(dialect: Dialect<Request>, request: Request): Promise<Reply[]> {
    if (!dialect.offersTools(request)) return [{ text: 'A title' }];
    this.results = dialect.results(request);
    const done = this.results.length;
    const step = this.script.flatMap((each) => [each].flat().map(() => each))[done];
    if (!step) return [{ text: LAST_WORDS }];
    const calls = [typeof step === 'function' ? await step() : step].flat();
    return calls.map((call, at) => ({ id: `call_${done + at}`, ...call }));
  }

  private async answer(request: Http2ServerRequest, response: Http2ServerResponse): Promise<void> {
    const path = new URL(request.url, this.url).pathname;
    const transport = request.httpVersionMajor === 2 ? 'h2' : 'http/1.1';
    if (this.hangsUp && transport === 'h2') request.stream.session?.close();
    else if (this.hangsUp) response.setHeader('connection', 'close');
    // An agent that exits abandons its side requests.
    const bytes = await buffer(request).catch(() => undefined);
    if (bytes === undefined) return;
    const served = this.services.answer(request.authority ?? request.headers.host, path);
    if (served) return void response.writeHead(200, { 'content-type': served.type }).end(served.body);
    const dialect = DIALECTS.find((candidate) => candidate.path.test(path));
    if (!dialect || request.method !== 'POST') return void response.writeHead(404).end();
    if (!this.services.accepts(request.headers)) {
      const [status, type] = dialect.framing ? [403, 'ExpiredTokenException'] : [401, 'authentication_error'];
      const error = { type, message: 'The security token included in the request is expired' };
      const head = { 'content-type': 'application/json', 'x-amzn-errortype': type };
      return void response.writeHead(status, head).end(JSON.stringify({ error, ...error }));
    }
    const body = decoded(bytes, request.headers['content-encoding']).toString();
    this.requests.push({ transport, path, headers: request.headers, body });

    const replies = await this.play(dialect, JSON.parse(body));
    const events = dialect.stream(replies, this.nextId());
    const plain = this.coding === 'identity';
    const { type, frame } = dialect.framing ?? { type: 'text/event-stream', frame: serverSent };
    response.writeHead(200, {
      'content-type': type,
      ...(!plain && { 'content-encoding': this.coding }),
    });
    if (!plain) return void response.end(CODINGS[this.coding](Buffer.concat(events.map(frame))));
    for (const event of events) {
      if (event.name === 'content_block_stop' && 'tool' in replies[0]) await this.beforeRunning?.();
      response.write(frame(event));
    }
    response.end();
  }

  private readonly converse = (socket: WebSocket, { url, headers }: IncomingMessage): void => {
    const earlier = new Map<string | undefined, ResponsesRequest>();
    const answer = async (body: string): Promise<void> => {
      if (!this.services.accepts(headers)) return socket.close();
      this.requests.push({ transport: 'websocket', path: url!, headers, body });
      const latest: ResponsesRequest = JSON.parse(body);
      const before = earlier.get(latest.previous_response_id);
      const request = {
        ...latest,
        tools: latest.tools ?? before?.tools,
        input: [...(before?.input ?? []), ...latest.input],
      };
      const id = this.nextId();
      earlier.set(id, request);
      const events =
        latest.generate === false ? responseEvents(id, []) : responses.stream(await this.play(responses, request), id);
      for (const event of events) socket.send(dataOf(event));
    };
    socket.on('message', (message) => answer(String(message)).catch(this.fail));
  };

  private nextId(): string {
    return `response_${++this.responseCount}`;
  }
}

function dataOf({ data }: ModelEvent): string {
  return typeof data === 'string' ? data : JSON.stringify(data);
}

function serverSent(event: ModelEvent): Buffer {
  return Buffer.from(`${event.name ? `event: ${event.name}\n` : ''}data: ${dataOf(event)}\n\n`);
}
