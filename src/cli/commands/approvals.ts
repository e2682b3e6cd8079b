/** `akctl approvals`, `approve`, `deny`, `grant` and `revoke`. */
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { ASKED_OPS, type Approval, type ExactAction, type Grant, type Terms } from '../../model/approval';
import { endedRuns } from '../../model/user-store';
import { parseDuration } from '../../policy/load/duration';
import { change, type CommonOptions } from '../daemon-link';
import { isProgram } from '../is-program';
import { activeHere, askEach, holderOf, unlessDown } from '../local-daemons';
import { printJson, printLines, printResult } from '../output';
import { rememberedGrants } from '../remembered-grants';
import { noneHere } from '../workspace';

export interface ApprovalOptions extends CommonOptions {
  all?: boolean;
  once?: boolean;
  for?: string;
  session?: boolean;
  workspace?: boolean;
  uses?: string;
  rule?: string;
  op?: string;
  cwd?: string;
  print?: boolean;
  token?: string;
}

export function termsOf({ once, for: time, session, workspace, uses: count }: ApprovalOptions): Terms {
  if ([once, time !== undefined, session, workspace].filter(Boolean).length > 1) {
    throw new Error('choose one of --once, --for, --session and --workspace');
  }
  if (count !== undefined && !/^[1-9]\d{0,5}$/.test(count)) throw new Error('--uses takes a number from 1 to 999999');
  const uses = count === undefined ? undefined : Number(count);
  if (time !== undefined) {
    const seconds = (parseDuration(time) ?? 0) / 1e9;
    if (!seconds) throw new Error(`--for takes a duration above zero, such as 10m or 1h30m, not "${time}"`);
    return { scope: 'timed', seconds, uses };
  }
  if (uses && (once || workspace)) throw new Error('--uses goes with --for or --session');
  return workspace ? { scope: 'workspace' } : session || uses ? { scope: 'session', uses } : { scope: 'once' };
}

function approvalLines(approval: Approval): string[] {
  const { id, state, agent, user, session_id, attempts, summary, hosts, rule_name, reason, note } = approval;
  return [
    `${id}  ${state}  ${agent} of ${user}, session ${session_id}, attempts ${attempts}`,
    `  ${summary}${hosts ? ` (${hosts.join(', ')})` : ''}`,
    `  rule ${rule_name}${reason ? `: ${reason}` : ''}`,
    ...(note ? [`  the agent says: ${note}`] : []),
  ];
}

function grantLines({ id, state, used, uses, expires, workspace, session_id, summary, granted_by }: Grant): string[] {
  const holder = workspace ? `workspace ${workspace}` : `session ${session_id}`;
  return [
    `grant ${id}  ${state}  used ${used}${uses ? ` of ${uses}` : ''}, until ${expires}, by ${granted_by}, for ${holder}`,
    `  ${summary}`,
  ];
}

function printGrant(granted: Grant, options: CommonOptions): void {
  printResult(options, granted, ...grantLines(granted));
}

/** What the daemons list, and what is remembered between runs. A user who has had a run needs no daemon for this. */
async function findGrants(options: CommonOptions) {
  const local = options.addr === undefined;
  const asked = askEach(options, (client) => client.approvals());
  const served = (await (local && endedRuns().length > 0 ? asked.catch(unlessDown) : asked)) ?? [];
  return { served, remembered: local ? rememberedGrants() : [] };
}

async function latestPending(options: CommonOptions): Promise<string> {
  const here = (await activeHere(options)).map(({ id }) => id);
  const all = (await askEach(options, (client) => client.approvals())).flatMap(({ answer }) => answer.approvals);
  const pending = all.filter(({ state, session_id }) => state === 'pending' && here.includes(session_id));
  return pending.sort((a, b) => a.requested.localeCompare(b.requested)).at(-1)?.id ?? noneHere('pending approval');
}

export async function approvals(options: ApprovalOptions): Promise<void> {
  const { served: all, remembered } = await findGrants(options);
  const grants = [...remembered.map(({ grant }) => grant), ...all.flatMap(({ answer }) => answer.grants)];
  const shown = {
    approvals: all.flatMap(({ answer }) => answer.approvals).filter(({ state }) => options.all || state === 'pending'),
    grants: [...new Map(grants.map((each) => [each.id, each])).values()].filter(
      ({ state }) => options.all || state === 'active',
    ),
  };
  if (options.json) return printJson(shown);
  const waiting = shown.approvals.length > 0 ? shown.approvals.flatMap(approvalLines) : ['no pending approvals'];
  printLines(...waiting, ...shown.grants.flatMap(grantLines));
}

export async function approve(named: string | undefined, options: ApprovalOptions): Promise<void> {
  const terms = termsOf(options);
  const id = named ?? (await latestPending(options));
  const daemon = await holderOf(id, options, async (client) => (await client.approvals()).approvals);
  printGrant(await change(daemon, (client) => client.approve(id, terms)), options);
}

export async function deny(named: string | undefined, options: CommonOptions): Promise<void> {
  const id = named ?? (await latestPending(options));
  const daemon = await holderOf(id, options, async (client) => (await client.approvals()).approvals);
  const approval = await change(daemon, (client) => client.deny(id));
  printResult(options, approval, ...approvalLines(approval));
}

export async function revoke(id: string, options: CommonOptions): Promise<void> {
  const { served, remembered } = await findGrants(options);
  const wanted = id.trim().toLowerCase();
  const listed = [...remembered.map(({ grant }) => grant), ...served.flatMap(({ answer }) => answer.grants)];
  const fitting = new Set(listed.filter((each) => each.id.startsWith(wanted)).map((each) => each.id));
  const kept = wanted && remembered.find(({ grant }) => fitting.has(grant.id));
  if (kept) {
    if (fitting.size > 1) throw new Error(`"${wanted}" fits ${fitting.size} grants`);
    kept.revoke();
    // Every live run of the user holds it. They would notice by themselves, but only after a moment.
    for (const { options: daemon } of served.filter(({ answer }) =>
      answer.grants.some((each) => fitting.has(each.id)),
    )) {
      await change(daemon, (client) => client.revoke(kept.grant.id)).catch(unlessDown);
    }
    return printGrant({ ...kept.grant, state: 'revoked' }, options);
  }
  if (served.length === 0) throw new Error(`no grant "${wanted.slice(0, 64)}"`);
  const daemon = await holderOf(id, options, async (client) => (await client.approvals()).grants);
  printGrant(await change(daemon, (client) => client.revoke(id)), options);
}

/** The path as the kernel will see it. Removing or making an entry does not follow a link in its last part. */
function resolvedPath(written: string, follows: boolean): string {
  const path = resolve(written);
  if (follows && existsSync(path)) return realpathSync(path);
  return path === '/' ? path : join(resolvedPath(dirname(path), true), basename(path));
}

export function actionOf(words: string[], { op: named = 'exec', cwd }: ApprovalOptions): ExactAction {
  const ops = ASKED_OPS.filter((op) => op !== 'tool' && op !== 'mcp' && op !== 'expose');
  const op = ops.find((known) => known === named.toLowerCase());
  const [first, second] = words;
  if (!op) throw new Error(`--op must be one of ${ops.join(', ')}`);
  if (!first) throw new Error('name the action: a command after --, or with --op, a path, an address or a host name');
  if (op === 'exec') {
    const places = first.includes('/') ? [cwd ?? '.'] : (process.env.PATH ?? '').split(delimiter);
    const program = places.map((place) => resolve(place, first)).find(isProgram);
    if (!program) throw new Error(`there is no program "${first}"`);
    return { op, resource: realpathSync(program), argv: words, cwd: cwd && resolvedPath(cwd, true) };
  }
  if (words.length !== (op === 'rename' ? 2 : 1)) {
    throw new Error(`--op ${op} takes ${op === 'rename' ? 'the old path and the new' : 'one resource'}`);
  }
  if (second)
    return { op, resource: resolvedPath(first, false), other_path: resolvedPath(second, false), renames: true };
  if (op === 'resolve') return { op, resource: first.toLowerCase().replace(/\.$/, '') };
  if (op === 'listen') return { op, resource: first };
  if (op !== 'connect') return { op, resource: resolvedPath(first, op !== 'delete' && op !== 'mkdir') };
  const socket = /^(?:unix:)?([/@].*)$/s.exec(first)?.[1];
  return { op, resource: socket ? `unix:${socket.startsWith('@') ? socket : resolvedPath(socket, true)}` : first };
}

export async function grant(session: string, words: string[], options: ApprovalOptions): Promise<void> {
  const { rule, token, print, once, for: time, workspace, uses } = options;
  const daemon = await holderOf(session, options, (client) => client.sessions());
  if (token !== undefined) {
    if (words.length > 0 || [rule, print, once, time, options.session, workspace, uses].some(Boolean)) {
      throw new Error('a token carries its own action and terms, so --token goes alone');
    }
    const text = token === '-' ? readFileSync(0, 'utf8') : token;
    return printGrant(await change(daemon, (client) => client.redeem(session, text)), options);
  }
  if (!rule) throw new Error('name the Ask rule with --rule, or give a --token');
  const [proposal, terms] = [{ rule, action: actionOf(words, options) }, termsOf(options)];
  await change(daemon, async (client) => {
    const issued = await client.issue(session, proposal, terms);
    if (!print) printGrant(await client.redeem(session, issued.token), options);
    else printResult(options, issued, issued.token);
  });
}
