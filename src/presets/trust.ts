/** How far a source is trusted: its audit, and what GitHub knows of it. */
import { z } from 'zod';
import type { PresetFinding, Severity } from './text-audit';

const API_TIMEOUT_MS = 10_000;
const DAY_MS = 24 * 60 * 60_000;
/** In hundredths, so that a score on a threshold is exact. */
const PENALTY: Record<Severity, number> = { high: 50, medium: 20, low: 5 };

const repositorySchema = z.object({
  stargazers_count: z.number(),
  created_at: z.iso.datetime(),
  archived: z.boolean(),
});

export type Reputation = { stars: number; age_days: number; archived: boolean } | { unknown: string };
export type Risk = 'low' | 'medium' | 'high';

export interface Trust {
  trust: number;
  scores: { audit: number; stars: number; age: number };
  risk: Risk;
}

/** Either rate limit answers 403 or 429. The primary one has nothing remaining; the secondary may say when to retry. */
function causeOf({ status, headers }: Response, hasToken: boolean): string {
  const spent = headers.get('x-ratelimit-remaining') === '0';
  if (status === 429 || (status === 403 && (spent || headers.has('retry-after'))))
    return `GitHub's rate limit is used up. ${spent && !hasToken ? 'Set GITHUB_TOKEN' : 'Try again later'}`;
  return status === 401 && hasToken ? 'GitHub refused GITHUB_TOKEN' : `GitHub answered ${status}`;
}

/** Never rejects: what cannot be learnt is unknown, with the cause. */
export async function askGitHub(repository: string): Promise<Reputation> {
  const { GITHUB_API_URL: api, GITHUB_TOKEN: token } = process.env;
  try {
    const response = await fetch(`${(api || 'https://api.github.com').replace(/\/$/, '')}/repos/${repository}`, {
      headers: {
        accept: 'application/vnd.github+json',
        'user-agent': 'agentknox',
        'x-github-api-version': '2022-11-28',
        ...(token && { authorization: `Bearer ${token.trim()}` }),
      },
      signal: AbortSignal.timeout(API_TIMEOUT_MS),
    });
    if (!response.ok) {
      await response.body?.cancel();
      return { unknown: causeOf(response, Boolean(token)) };
    }
    const { data } = repositorySchema.safeParse(await response.json());
    if (!data) return { unknown: "GitHub's answer is not a repository" };
    const age_days = Math.floor((Date.now() - Date.parse(data.created_at)) / DAY_MS);
    return { stars: data.stargazers_count, age_days, archived: data.archived };
  } catch (error) {
    // Not the message, which can quote the token.
    const { name, cause } = error as Error & { cause?: { code?: string } };
    return { unknown: `GitHub could not be asked (${cause?.code ?? name})` };
  }
}

const tier = (value: number, steps: number[]): number => 30 + 20 * steps.filter((step) => value >= step).length;

/** The whitelist stands in for stars and age. It excuses no finding. */
export function trustOf(findings: PresetFinding[], reputation: Reputation, whitelisted: boolean): Trust {
  const known = 'unknown' in reputation ? undefined : reputation;
  const audit = Math.max(0, 100 - findings.reduce((sum, { severity }) => sum + PENALTY[severity], 0));
  const [stars, age] = [tier(known?.stars ?? 0, [10, 100, 1000]), tier(known?.age_days ?? 0, [30, 90, 365])];
  const trust = (5 * audit + 3 * stars + 2 * age) / 1000;
  const high = trust < 0.4 || findings.some(({ severity }) => severity === 'high');
  const low = (trust >= 0.7 || whitelisted) && findings.length === 0 && !known?.archived;
  const scores = { audit: audit / 100, stars: stars / 100, age: age / 100 };
  return { trust, scores, risk: high ? 'high' : low ? 'low' : 'medium' };
}
