/** One HTTP request: who may make it, and what it gets. */
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { packagePath } from '../../model/package-path';
import { Refusal, refusalFrom, type RefusalReason } from '../../model/refusal';
import type { Caller } from '../access';
import type { Tokens } from './tokens';

const BODY_LIMIT = 16 * 1024;

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; worker-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cache-control': 'no-store',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

/** All that is served from disk, out of dist/ui. */
const FILES = new Map([
  ['index.html', 'text/html'],
  ['app.js', 'text/javascript'],
  ['layout.js', 'text/javascript'],
  ['app.css', 'text/css'],
  ['icon.svg', 'image/svg+xml'],
]);

const HTTP_STATUS: Partial<Record<RefusalReason, number>> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  unsupported: 405,
  'too-large': 413,
};

export interface Site {
  /** Makes one of the calls. */
  answer(name: string, caller: Caller, body: unknown): Promise<unknown>;
  /** The one that prints a new link. */
  command: string;
  tokens: Tokens;
  scheme: 'http' | 'https';
  /** It listens beyond loopback, where it cannot know its own names. */
  anyName: boolean;
}

type Content = [type: string, body: string | Buffer];

/** Host stops a name that was rebound to loopback, and Origin another site's page. */
function checkProvenance(site: Site, { headers: { host, origin }, socket: { localPort } }: IncomingMessage): void {
  if (!site.anyName && !['127.0.0.1', 'localhost', '[::1]'].some((name) => host === `${name}:${localPort}`)) {
    throw new Refusal('forbidden', `the dashboard answers only as 127.0.0.1:${localPort}`);
  }
  if (origin !== undefined && origin !== `${site.scheme}://${host}`) {
    throw new Refusal('forbidden', "the dashboard does not answer another site's page");
  }
}

function holderOf({ tokens, command }: Site, token: string | null | undefined): Caller {
  const caller = tokens.holder(token ?? '');
  if (caller) return caller;
  throw new Refusal('unauthenticated', `the token is missing, wrong or expired. Run \`${command}\` for a new link`);
}

async function bodyOf(request: IncomingMessage): Promise<unknown> {
  if (request.headers['transfer-encoding'] || Number(request.headers['content-length']) > BODY_LIMIT) {
    throw new Refusal('too-large', `the body needs a Content-Length of at most ${BODY_LIMIT}`);
  }
  const body = await text(request);
  try {
    return JSON.parse(body || '{}');
  } catch {
    throw new Refusal('invalid', 'the body is not JSON');
  }
}

async function call(site: Site, name: string, request: IncomingMessage): Promise<Content> {
  const caller = holderOf(site, /^Bearer (.*)$/.exec(request.headers.authorization ?? '')?.[1]);
  if (request.method !== 'POST') throw new Refusal('unsupported', 'a call is a POST');
  return ['application/json', JSON.stringify(await site.answer(name, caller, await bodyOf(request)))];
}

async function contentFor(site: Site, request: IncomingMessage): Promise<Content> {
  checkProvenance(site, request);
  const [, path = '', query] = /^\/([^?]*)\??(.*)$/s.exec(request.url ?? '') ?? [];
  if (path.startsWith('api/')) return call(site, path.slice('api/'.length), request);
  const name = path || 'index.html';
  const type = FILES.get(name);
  if (!type) throw new Refusal('not-found', 'there is no such page');
  if (request.method !== 'GET' && request.method !== 'HEAD') throw new Refusal('unsupported', 'a page is a GET');
  // The other files are the same for everyone, and a browser sends no token for them.
  if (name === 'index.html') holderOf(site, new URLSearchParams(query).get('token'));
  return [type, await readFile(packagePath('dist/ui', name))];
}

/** Never rejects: a refusal is plain text, with the status that says why. */
export async function handle(site: Site, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const send = (code: number, [type, body]: Content): void =>
    void response.writeHead(code, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body);
  try {
    send(200, await contentFor(site, request));
  } catch (error) {
    const { reason, message } = refusalFrom(error);
    send(HTTP_STATUS[reason] ?? 409, ['text/plain', `${message}\n`]);
  }
}
