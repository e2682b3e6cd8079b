/** Turns all that is captured from one session into what was said. */
import type { Chunk, Direction } from '../model/capture';
import type { SemanticContent } from '../model/events';
import { isKnownTool } from '../agents/tools';
import type { Heard } from '../model/semantic';
import { anthropic } from './dialects/anthropic';
import { createAuthorship } from './dialects/authorship';
import { chat } from './dialects/chat';
import { converse } from './dialects/converse';
import type { Dialect, Item, Reply } from './dialects/dialect';
import { gemini } from './dialects/gemini';
import { createHistory } from './dialects/history';
import { mcpContent } from './dialects/mcp';
import { responses } from './dialects/responses';
import { type Fields, fieldsOf, isFields } from './protocols/json';
import { Budget, MESSAGE_LIMIT } from './protocols/limits';
import type { Head, Listener, Reader } from './protocols/listener';
import { openStreams } from './streams';
import { cluesOf } from './tools/clues';
import { createDescriptors } from './tools/descriptors';
import { callOf } from './tools/intent';
import { createUnknownFormats } from './unknown-formats';

/** Chat Completions takes what the others leave at the clouds' paths, so it comes after them. */
const DIALECTS = [anthropic, responses, converse, chat, gemini];

/** What one session's unfinished messages may hold. */
export const SESSION_BYTES = 2 * MESSAGE_LIMIT;

export interface ConversationPorts {
  onContent(heard: Heard): void;
  /** Something was said that could not be read. */
  onTrouble(cause: string, direction: Direction): void;
  /** A request to a model, or an event of a reply, was read. It comes before that message's contents. */
  onUnderstood(direction: Direction): void;
  /** Shared by all sessions. */
  budget?: Budget;
}

export interface Conversation {
  /** Calls back before it returns. Never throws. After `allowedMs`, the rest of the chunk is lost. */
  feed(chunk: Chunk, allowedMs?: number): void;
  /** Takes what a transcript says, and passes on what the wire has not. */
  recall(items: Item[], origin: { provider: string; pid: number; timeNs: number }): void;
  /** Forgets the connections of one process, or of all. */
  closeProcess(pid?: number): void;
}

export function createConversation(ports: ConversationPorts): Conversation {
  const history = createHistory();
  const authorship = createAuthorship();
  const descriptors = createDescriptors(isKnownTool);
  const unknownFormats = createUnknownFormats(ports.onTrouble);
  /** The chunk being read, which dates whatever it completes. */
  let current: Chunk;

  function emit(content: SemanticContent, more: Partial<Heard> = {}): void {
    const { tool_use: use, provider } = content;
    const tool = use && { call: { ...callOf(use.name, use.input), provider, hosted: use.hosted }, clues: cluesOf(use) };
    const { pid = current.pid, timeNs = current.timeNs } = more;
    if (content.kind === 'mcp' && !content.mcp_method) descriptors.learn(content.mcp_params?.tools);
    const descriptor = descriptors.digestOf(use?.name ?? content.mcp_params?.name);
    ports.onContent({ content, source: 'wire', repeated: false, tool, descriptor, ...more, pid, timeNs });
  }

  function emitItem(item: Item, { provider }: Dialect, model?: string, typed?: string): void {
    const { content, repeated } = history.tell(item, 'wire');
    emit({ ...content, provider, model }, { repeated, typed });
  }

  /** False if no dialect knows it. */
  function readRequest(path: string, body: Fields, exchange: string): boolean {
    for (const dialect of DIALECTS) {
      const request = dialect.request(path, body);
      if (!request) continue;
      ports.onUnderstood('send');
      descriptors.learn(request.tools);
      const news = history.news(request);
      const bringsResults = news.some(({ kind }) => kind === 'tool_result');
      unknownFormats.noteRequest(exchange, bringsResults);
      for (const item of news) emitItem(item, dialect, request.model, authorship.typedIn(item, request, news));
      return true;
    }
    return false;
  }

  /** The first event that a dialect knows settles which one the reply is in. Until then `read` gives false. */
  function openReply(): { read(event: Fields): boolean; end(): void } {
    let dialect: Dialect | undefined;
    let reply: Reply | undefined;
    const tell = (items: Item[] = []): void => {
      for (const item of items) {
        authorship.noteReply(item);
        emitItem(item, dialect!, reply?.model);
      }
    };
    return {
      read(event) {
        dialect ??= DIALECTS.find((candidate) => candidate.speaks(event));
        reply ??= dialect?.reply();
        if (!reply) return false;
        unknownFormats.noteReply();
        ports.onUnderstood('receive');
        tell(reply.read(event));
        return true;
      },
      end: () => tell(reply?.end?.()),
    };
  }

  function open(head: Head, recognised: Listener['recognised']): Reader {
    const { pid, channel, stream, direction } = current;
    const exchange = `${pid} ${channel} ${stream} ${head.stream}`;
    const reply = openReply();
    // An agent may also be a server, as for its IDE.
    const asClient = channel !== 'stdio' && (direction === 'send') === (head.path !== undefined);
    const watch = asClient ? unknownFormats.watch(head, exchange) : undefined;

    function understands(value: Fields): boolean {
      const mcp = mcpContent(value);
      if (mcp) {
        recognised('mcp');
        emit(mcp);
        return true;
      }
      if (channel === 'stdio') return false;
      if (direction === 'send') return readRequest(head.path ?? '', value, exchange);
      return head.path === undefined && reply.read(value);
    }

    return {
      read: (value) => (isFields(value) && understands(value) ? watch?.known() : watch?.unknown(fieldsOf(value))),
      skip: () => watch?.unknown(),
      end() {
        reply.end();
        watch?.end();
      },
    };
  }

  const budget = new Budget(SESSION_BYTES, ports.budget);
  const streams = openStreams({
    budget,
    open,
    query: (db_query) => emit({ kind: 'db_query', db_query }),
    trouble: (cause) => ports.onTrouble(cause, current.direction),
  });

  return {
    feed(chunk, allowedMs = Infinity) {
      budget.deadline = performance.now() + allowedMs;
      current = chunk;
      streams.feed(chunk);
    },
    recall(items, { provider, pid, timeNs }) {
      for (const item of items) {
        const { content, repeated } = history.tell(item, 'transcript');
        if (!repeated) emit({ ...content, provider }, { source: 'transcript', pid, timeNs });
      }
    },
    closeProcess: streams.close,
  };
}
