/** Tells model traffic that no dialect reads from all else that an agent sends and receives. */
import { LRUCache } from 'lru-cache';
import { type Fields, listOf } from './protocols/json';
import type { Head } from './protocols/listener';

const EXCHANGES_KEPT = 256;
/** A reply may open with keep-alives and notices, which no dialect knows. */
const UNKNOWN_EVENTS_ALLOWED = 8;

/** The paths of what agents do beside talking to a model: MCP, logins, reports, settings, token counts. */
const ERRAND =
  /\bmcp\b|token|auth|login|\blogs?\b|event|metric|telemetry|analytics|track|batch|envelope|graphql|trace|\beval\b|\brgstr\b|initialize|CodeAssist|onboard|quota|experiments|controls|embed|search|compact/i;
const STREAMED = /^text\/event-stream|json-?(l|seq)|ndjson|eventstream/;

/** What one body, or one direction of a WebSocket, turned out to hold. */
export interface Watch {
  /** A dialect, or MCP, has read this value. */
  known(): void;
  /** Nothing could read this value. It is absent if the body is not even JSON. */
  unknown(value?: Fields): void;
  end(): void;
}

export interface UnknownFormats {
  /** A request to a model was read. `exchange` is the same for a request and its reply, where capture can pair them. */
  noteRequest(exchange: string, bringsResults: boolean): void;
  noteReply(): void;
  watch(head: Head, exchange: string): Watch;
}

/** A path can hold a key, so only its last part is shown, and only if that is a plain word. */
function nameOf(path: string): string {
  const [word] = /[/:][A-Za-z][A-Za-z._-]{0,39}$/.exec(path) ?? [];
  return word ? `a request to ...${word}` : 'a request';
}

function typeOf({ contentType = '' }: Head): string {
  const [type] = /^[a-z]{1,16}\/[a-z\d.+-]{1,48}/.exec(contentType) ?? [];
  return type ? ` (${type})` : '';
}

function looksLikeConversation({ messages, contents, tools }: Fields = {}): boolean {
  return [messages, contents, tools].some((list) => listOf(list).length > 0);
}

export function createUnknownFormats(report: (cause: string, direction: 'send' | 'receive') => void): UnknownFormats {
  const asked = new LRUCache<string, true>({ max: EXCHANGES_KEPT });
  const read = { request: false, reply: false };
  let awaitsReply = false;

  /** Until a model's traffic has been read, any request could be it. After that, only one that looks like it. */
  function watchRequest(path: string, head: Head): Watch {
    // A form is how tokens are asked for, whatever the path.
    let known = head.contentType?.startsWith('application/x-www-form-urlencoded') ?? false;
    return {
      known: () => void (known = true),
      unknown(value) {
        if (known || ERRAND.test(path) || ((read.request || read.reply) && !looksLikeConversation(value))) return;
        report(`${nameOf(path)}${typeOf(head)} is in an unknown format`, 'send');
      },
      end() {},
    };
  }

  function watchReply(head: Head, exchange: string): Watch {
    const answers = asked.delete(exchange) || (awaitsReply && STREAMED.test(head.contentType ?? ''));
    let settled = (head.status ?? 0) >= 300;
    let unknown = 0;
    function end(): void {
      // On a WebSocket the request comes after the head.
      if (settled || unknown === 0 || !(answers || asked.has(exchange))) return;
      settled = true;
      report(`the model's reply${typeOf(head)} is in an unknown format`, 'receive');
    }
    return {
      known: () => void (settled = true),
      unknown(value) {
        if (value?.error) settled = true;
        else if (++unknown > UNKNOWN_EVENTS_ALLOWED || !value) end();
      },
      end,
    };
  }

  return {
    noteRequest(exchange, bringsResults) {
      if (bringsResults && read.request && !read.reply) report('a tool ran, and no reply was read', 'receive');
      asked.set(exchange, true);
      read.request = awaitsReply = true;
    },
    noteReply() {
      read.reply = true;
      awaitsReply = false;
    },
    watch(head, exchange) {
      if (head.path === undefined) return watchReply(head, exchange);
      // A connection's key comes back with a later one, and a cancelled request gets no reply.
      asked.delete(exchange);
      return watchRequest(head.path, head);
    },
  };
}
