/** The page's one way to its server. Every string that comes back has been through `printable`. */
import type { AnswerOf, CallName, RequestOf } from '../src/control/web/api';
import { printable } from '../src/model/printable';

const TOKEN = new URLSearchParams(location.search).get('token') ?? '';

function harmless(_key: string, value: unknown): unknown {
  if (typeof value === 'string') return printable(value);
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [printable(key), part]));
}

/** Rejects with a message that can be shown. */
export async function call<Name extends CallName>(name: Name, request: RequestOf<Name>): Promise<AnswerOf<Name>> {
  const options = { method: 'POST', headers: { authorization: `Bearer ${TOKEN}` }, body: JSON.stringify(request) };
  const response = await fetch(`/api/${name}`, options).catch(() => {
    throw new Error(
      'its server does not answer. If that has stopped, `akctl ui` or `akctl fleet ui` prints a new link',
    );
  });
  const body = await response.text();
  if (!response.ok) throw new Error(printable(body.trim()));
  return JSON.parse(body, harmless) as AnswerOf<Name>;
}
