import { resolve as resolvePath } from 'node:path';
import { type ChannelCredentials, Client as Channel, credentials, type ServiceError, status } from '@grpc/grpc-js';
import type { AuditQuery } from '../model/audit';
import type { Approval, ExactAction, Proposal, Terms } from '../model/approval';
import type { ServiceDefinition } from '@grpc/proto-loader';
import { service as healthService } from 'grpc-health-check';
import type { EventKind, SessionView } from '../model/events';
import type { Exception, Explanation, PolicyVersion, RecordedSession, Story } from '../model/history';
import type { Summary } from '../model/summary';
import { type Order, ORDER_NAMES, ORDERS } from '../model/orders';
import type { OwnRefusal, OwnSession, Prediction } from '../model/worker';
import { checkSocketPath, formatHostPort, parseHostPort } from './address';
import type { Answer } from './control-service';
import type { LaunchRequest, RuleSummary } from './ports';
import {
  type ControlCalls,
  type ExportCalls,
  type HistoryCalls,
  jsonBytes,
  loadProtocol,
  type Reply,
  type WireEnvelope,
  type WorkerCalls,
  type WorkerRequest,
} from './protocol';

const DEADLINE_MS = 15_000;
const HEALTH_DEADLINE_MS = 10_000;
/** For calls that compile, search the disk or first read the kernel's backlog, any of which can be slow. */
const WORK_DEADLINE_MS = 120_000;

export const CHANNEL_OPTIONS = {
  'grpc.max_receive_message_length': -1,
  'grpc.enable_channelz': 0,
  'grpc.enable_http_proxy': 0,
  'grpc.service_config_disable_resolution': 1,
  // A shared connection would carry an earlier client's back-off over to this one.
  'grpc.use_local_subchannel_pool': 1,
};

export class ControlError extends Error {
  constructor(
    readonly code: status,
    message: string,
  ) {
    super(message);
  }

  /** No daemon answered, or it went away during the call. */
  get unreachable(): boolean {
    return this.code === status.UNAVAILABLE;
  }
}

export interface ReceivedEvent {
  kind: string;
  /** The payload as the daemon wrote it. Parsing rounds integers past 2^53. */
  json: string;
}

function targetOf(address: string): string {
  const path = /^unix:(?:\/\/(?=\/))?(.+)$/s.exec(address)?.[1];
  if (path) {
    checkSocketPath(resolvePath(path));
    return `unix:${resolvePath(path)}`;
  }
  const parsed = parseHostPort(address);
  if (!parsed) throw new Error(`"${address}" is not an address. Use host:port or unix:PATH`);
  return `dns:${formatHostPort({ ...parsed, host: parsed.host || '127.0.0.1' })}`;
}

/** The part of a failed connection's message that says why. */
export function transportFault(details: string): string {
  return /\bE[A-Z]{4,}\b/.exec(details)?.[0] ?? details.replace(/\.? ?Resolution note:.*/s, '');
}

function explain({ code, details }: ServiceError, address: string): ControlError {
  if (code === status.DEADLINE_EXCEEDED)
    return new ControlError(code, `the daemon at ${address} did not answer in time`);
  // We report our own cancellations as an end, so this one is the connection closing under the call.
  if (code === status.CANCELLED) return new ControlError(status.UNAVAILABLE, `the daemon at ${address} went away`);
  if (code !== status.UNAVAILABLE) return new ControlError(code, details);
  const cause = transportFault(details);
  const absent = cause === 'ENOENT' || cause === 'ECONNREFUSED';
  return new ControlError(
    code,
    absent
      ? `no daemon is listening at ${address}. Start one with \`sudo agentknox\`, or name another with --addr`
      : `cannot reach the daemon at ${address}: ${cause}`,
  );
}

const parse = <T>(data: Buffer): T => JSON.parse(data.toString()) as T;
const received = ({ kind, data }: WireEnvelope): ReceivedEvent => ({ kind, json: data.toString() });

function open(address: string, security: ChannelCredentials) {
  const { exportService, controlService, historyService, workerService } = loadProtocol();
  const channel = new Channel(targetOf(address), security, CHANNEL_OPTIONS);

  type Calls = ExportCalls &
    ControlCalls &
    WorkerCalls &
    HistoryCalls & { Check: { request: { service: string }; response: { status: string } } };
  const methods = {
    ...exportService,
    ...controlService,
    ...historyService,
    ...workerService,
    ...healthService,
  } as Record<keyof Calls | 'Stream' | 'Lines', ServiceDefinition[string]>;

  function call<Name extends keyof Calls>(
    name: Name,
    request: Partial<Calls[Name]['request']>,
    deadlineMs = DEADLINE_MS,
  ): Promise<Calls[Name]['response']> {
    const { path, requestSerialize, responseDeserialize } = methods[name];
    const options = { deadline: Date.now() + deadlineMs };
    return new Promise((resolve, reject) => {
      channel.makeUnaryRequest(path, requestSerialize, responseDeserialize, request, options, (error, response) =>
        error ? reject(explain(error, address)) : resolve(response as Calls[Name]['response']),
      );
    });
  }

  /** The messages of a streaming call. They end when `signal` aborts or the daemon stops. */
  async function* streamed<T>(
    name: 'Stream' | 'Lines',
    request: object,
    signal?: AbortSignal,
    onOpen?: () => void,
  ): AsyncIterable<T> {
    if (signal?.aborted) return;
    const { path, requestSerialize, responseDeserialize } = methods[name];
    const messages = channel.makeServerStreamRequest(path, requestSerialize, responseDeserialize, request);
    const cancel = (): void => messages.cancel();
    signal?.addEventListener('abort', cancel);
    // Cancelling raises an error on the stream, which may come after the loop below has gone.
    messages.on('error', () => undefined).once('metadata', () => onOpen?.());
    try {
      for await (const message of messages) yield message as T;
    } catch (error) {
      if (!signal?.aborted) throw explain(error as ServiceError, address);
    } finally {
      signal?.removeEventListener('abort', cancel);
      cancel();
    }
  }

  /** Makes any call of `AgentKnoxControl`. */
  async function ask<Name extends keyof ControlCalls>(
    name: Name,
    request: Partial<Calls[Name]['request']> = {},
    deadlineMs = DEADLINE_MS,
  ): Promise<Answer<Name>> {
    return parse((await call(name, request, deadlineMs)).data);
  }

  async function askHistory<T>(name: Exclude<keyof HistoryCalls, 'Page'>, id = ''): Promise<T> {
    return parse((await call(name, { id }, WORK_DEADLINE_MS)).data);
  }

  async function askWorker<T>(name: keyof WorkerCalls, request: Partial<WorkerRequest> = {}): Promise<T> {
    return parse((await call(name, request)).data);
  }

  const orders = ORDER_NAMES.map((order) => [order, (id: string) => ask(ORDERS[order].rpc, { id })]);
  return {
    history: {
      sessions: () => askHistory<RecordedSession[]>('RecordedSessions'),
      story: (id: string) => askHistory<Story>('Story', id),
      summary: (id: string) => askHistory<Summary>('Summary', id),
      explain: (id: string) => askHistory<Explanation>('Explain', id),
      policy: async (version: string) =>
        (await askHistory<PolicyVersion | null>('PolicyVersion', version)) ?? undefined,
      /** Resolves once the exception is in force. */
      allow: (alert: string) => askHistory<Exception>('Allow', alert),
      async *lines(id: string, kinds: EventKind[] = []) {
        for await (const { data } of streamed<Reply>('Lines', { id, kinds })) yield data.toString().split('\n');
      },
    },
    /** Only the sessions' own socket serves these. */
    worker: {
      session: () => askWorker<OwnSession>('OwnSession'),
      refusals: (limit: number) => askWorker<OwnRefusal[]>('OwnRefusals', { limit }),
      predict: (action: ExactAction) => askWorker<Prediction>('Predict', { action: jsonBytes(action) }),
      request: (action: ExactAction, note = '') =>
        askWorker<Approval>('RequestApproval', { action: jsonBytes(action), note }),
    },
    /** `SERVING`, from a daemon that is. */
    health: async () => (await call('Check', { service: '' }, HEALTH_DEADLINE_MS)).status,
    sessions: async () => (await call('ListSessions', {})).sessions.map(parse<SessionView>),
    /** With `all`, the built-in rules and default effects too. */
    rules: async (all = false) => parse<RuleSummary[]>((await call('ListPolicies', { all })).summaries),
    recent: async (kind: string, limit: number) => (await call('Recent', { kind, limit })).events.map(received),
    /** Ends when `signal` aborts or the daemon stops. `onOpen` is called once no later event can be missed. */
    async *stream(kinds: string[], signal?: AbortSignal, onOpen?: () => void): AsyncIterable<ReceivedEvent> {
      for await (const envelope of streamed<WireEnvelope>('Stream', { kinds }, signal, onOpen))
        yield received(envelope);
    },
    ask,
    ...(Object.fromEntries(orders) as Record<Order, (id: string) => Promise<SessionView>>),
    status: () => ask('Status'),
    inspect: (id: string) => ask('Inspect', { id }),
    audit: (query: AuditQuery) => ask('Audit', query),
    /** Takes a `semantic` event's `body`. */
    expand: (id: string) => ask('Expand', { id }),
    approvals: () => ask('Approvals', {}, WORK_DEADLINE_MS),
    approve: (id: string, terms: Terms) => ask('Approve', { id, ...terms }, WORK_DEADLINE_MS),
    deny: (id: string) => ask('Deny', { id }, WORK_DEADLINE_MS),
    revoke: (id: string) => ask('Revoke', { id }, WORK_DEADLINE_MS),
    issue: (session: string, { rule, action }: Proposal, terms: Terms) =>
      ask('Issue', { session, rule, action: jsonBytes(action), ...terms }, WORK_DEADLINE_MS),
    redeem: (session: string, token: string) => ask('Redeem', { session, token }, WORK_DEADLINE_MS),
    charts: () => ask('Charts'),
    dashboard: () => ask('Dashboard', {}, WORK_DEADLINE_MS),
    /** One of the dashboard's calls. */
    page: async <T>(name: string, body: unknown) =>
      parse<T>((await call('Page', { name, body: jsonBytes(body) }, WORK_DEADLINE_MS)).data),
    /** Resolves once the new generation is in force. */
    reload: () => ask('Reload', {}, WORK_DEADLINE_MS),
    launch: ({ seccompFd, parentPid, moreWorkspaces, ...rest }: LaunchRequest & { parentPid?: number }) =>
      ask(
        'Launch',
        { ...rest, seccomp_fd: seccompFd, parent_pid: parentPid, more_workspaces: moreWorkspaces },
        WORK_DEADLINE_MS,
      ),
    /** Resolves, with no deadline, once the session has ended and its events are in the log. */
    wait: (id: string) => ask('Wait', { id }, Infinity),
    close: () => channel.close(),
  };
}

/** Every method rejects with a `ControlError`. Where one takes an `id`, a prefix is enough. */
export type Client = ReturnType<typeof open>;

/** `address` is `host:port` or `unix:PATH`. Nothing is sent until the first call. */
export function connect(address: string, security: ChannelCredentials = credentials.createInsecure()): Client {
  return open(address, security);
}
