/** What the vendors serve beside their models: tokens and accounts. */
import type { IncomingHttpHeaders } from 'node:http';

/** The seconds that a token lasts. Google's clients do not renew one that is refused, but do one with little time left. */
const LIFE = 3600;
const GOOGLE_LIFE = 30;

const base64 = (value: object): string => Buffer.from(JSON.stringify(value)).toString('base64url');

/** ChatGPT's tokens are JWTs, whose claims Codex reads. */
export function chatGptToken(id: string, expiresMs: number): string {
  const auth = { chatgpt_plan_type: 'plus', chatgpt_account_id: 'account', chatgpt_user_id: 'user' };
  const claims = { email: 'user@example.invalid', exp: Math.floor(expiresMs / 1000) };
  return `${base64({ alg: 'none' })}.${base64({ ...claims, 'https://api.openai.com/auth': auth })}.${id}`;
}

interface Service {
  /** Matches the host and the path. */
  at: RegExp;
  /** It hands out a token. */
  renews?: true;
  /** Text is XML. */
  answer(token: string, expiresMs: number): object | string;
}

const SERVICES: Service[] = [
  {
    at: /^auth\.openai\.com\/oauth\/token$/,
    renews: true,
    answer(token, expiresMs) {
      const jwt = chatGptToken(token, expiresMs);
      return { id_token: jwt, access_token: jwt, refresh_token: token };
    },
  },
  {
    at: /^platform\.claude\.com\/v1\/oauth\/token$/,
    renews: true,
    answer: (token) => ({ access_token: token, refresh_token: token, scope: 'user:inference', expires_in: LIFE }),
  },
  {
    at: /^oauth2\.googleapis\.com\/token$/,
    renews: true,
    answer: (token) => ({ access_token: token, token_type: 'Bearer', expires_in: GOOGLE_LIFE }),
  },
  {
    at: /^sts\.([\w-]+\.)?amazonaws\.com\/$/,
    renews: true,
    answer: (token, expiresMs) => `<AssumeRoleResponse><AssumeRoleResult><Credentials>
      <AccessKeyId>DUMMY</AccessKeyId><SecretAccessKey>dummy</SecretAccessKey><SessionToken>${token}</SessionToken>
      <Expiration>${new Date(expiresMs).toISOString()}</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
  },
  {
    at: /^oidc\.[\w-]+\.amazonaws\.com\/token$/,
    answer: (token) => ({ accessToken: token, refreshToken: token, tokenType: 'Bearer', expiresIn: LIFE }),
  },
  {
    at: /^portal\.sso\.[\w-]+\.amazonaws\.com\/federation\/credentials$/,
    renews: true,
    answer: (sessionToken, expiration) => ({
      roleCredentials: { accessKeyId: 'DUMMY', secretAccessKey: 'dummy', sessionToken, expiration },
    }),
  },
  {
    at: /^chatgpt\.com\/.*\/accounts\/check$/,
    answer: () => ({
      accounts: [
        { id: 'account', workspace_backend_origin: 'https://chatgpt.com', account_routing_override: 'NO_CONSTRAINT' },
      ],
    }),
  },
  {
    at: /^cloudcode-pa\.googleapis\.com\/.*:loadCodeAssist$/,
    answer: () => ({ currentTier: { id: 'standard-tier' }, cloudaicompanionProject: 'project' }),
  },
  {
    at: /\.googleapis\.com\/.*(tokeninfo|userinfo)$/,
    answer: () => ({ email: 'user@example.invalid', expires_in: LIFE, scope: 'email' }),
  },
];

export class Services {
  /** The tokens handed out so far. */
  readonly tokens: string[] = [];

  /** How many of them have been revoked. Undefined while any key will do. */
  private revoked?: number;

  /** From now on, only a token that is yet to be handed out will do. */
  revoke(): void {
    this.revoked = this.tokens.length;
  }

  accepts(headers: IncomingHttpHeaders): boolean {
    const shown = JSON.stringify(headers);
    return this.revoked === undefined || this.tokens.slice(this.revoked).some((token) => shown.includes(token));
  }

  /** Undefined if no vendor has such a service. */
  answer(host: string, path: string): { type: string; body: string } | undefined {
    const service = SERVICES.find(({ at }) => at.test(`${host}${path}`));
    if (!service) return undefined;
    const token = `renewed-${this.tokens.length}-dummy`;
    if (service.renews) this.tokens.push(token);
    const body = service.answer(token, Date.now() + 1000 * LIFE);
    return typeof body === 'string'
      ? { type: 'text/xml', body }
      : { type: 'application/json', body: JSON.stringify(body) };
  }
}
