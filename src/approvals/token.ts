/** A grant as signed text: `akg1.<claims>.<HMAC-SHA256>`, both parts in base64url. */
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Claims } from '../model/approval';
import { Refusal } from '../model/refusal';

const PREFIX = 'akg1.';

function sealed(key: Buffer, body: string): string {
  return `${body}.${createHmac('sha256', key).update(body).digest('base64url')}`;
}

export function sign(key: Buffer, claims: Claims): string {
  return sealed(key, PREFIX + Buffer.from(JSON.stringify(claims)).toString('base64url'));
}

/** What a token says, true or not. */
export function claimsIn(token: string): Claims {
  return JSON.parse(Buffer.from(token.slice(PREFIX.length, token.lastIndexOf('.')), 'base64url').toString()) as Claims;
}

/** The claims of a token that this key signed and whose time has not run out. Nothing is parsed before that is known. */
export function verify(key: Buffer, token: string): Claims {
  const body = token.slice(0, token.lastIndexOf('.'));
  const [given, expected] = [Buffer.from(token), Buffer.from(sealed(key, body))];
  if (!body.startsWith(PREFIX) || given.length !== expected.length || !timingSafeEqual(given, expected)) {
    throw new Refusal('forbidden', 'the grant is forged or damaged: this daemon did not sign it');
  }
  const claims = claimsIn(token);
  if (Date.parse(claims.expires) <= Date.now()) {
    throw new Refusal('conflict', `grant ${claims.id} expired at ${claims.expires}`);
  }
  return claims;
}
