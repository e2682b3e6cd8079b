import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { findAgent } from '../../agents/catalog';
import { wasRejected } from '../../model/canary';
import type { Summary } from '../../model/summary';
import { printable } from '../../model/printable';
import { findAccount, type Account } from '../../sensors/accounts';
import { shellWord } from '../privileges';
import { agentOf, cloudsOf } from '../run/agent';
import { dashboardLink } from '../run/dashboard-link';
import { cleanEnvironment } from '../run/environment';
import { findGuard, type Guard, type GuardFlags } from '../run/guard';
import { launch, type Launch } from '../run/launcher';
import { OWN_FAILURE, tell } from '../run/notices';
import { followSession, type Outcome } from '../run/outcome';
import { withoutSharedService } from '../run/private-service';
import { relaySignals } from '../run/relay-signals';
import { openReport, redactedCommand } from '../run/report';
import { metRefusal, summarize, summaryToTell } from '../run/summary';
import { Attendant } from '../run/terminal/attendant';
import { isOursAlone } from '../run/terminal/user-terminal';

const REFUSAL_MET = 3;
const KILLED = 137;

export interface RunFlags extends GuardFlags {
  agent?: string;
  workspace?: string[];
  user?: string;
  env?: string[];
  inheritEnv?: boolean;
  strictEnv?: boolean;
  failOn?: 'block';
  report?: string;
  ui?: boolean;
  /** False after `--no-prompt`. */
  prompt?: boolean;
}

function workspaceAt(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`--workspace: ${path} is not a folder`);
  return realpathSync(path);
}

/** The account to change to, or undefined if it is the caller's own. */
async function otherAccount(user: string): Promise<Account | undefined> {
  const account = await findAccount(user);
  if (!account) throw new Error(`--user: there is no user "${user}"`);
  if (account.uid === process.getuid?.()) return undefined;
  if (process.getuid?.() !== 0) throw new Error('--user: only root can run a command as another user');
  return account;
}

async function requestOf(command: string[], flags: RunFlags): Promise<Launch> {
  const user = flags.user === undefined ? undefined : await otherAccount(flags.user);
  const [workspace, ...moreWorkspaces] = (flags.workspace ?? []).map(workspaceAt);
  return {
    command,
    agent: agentOf(command, flags.agent)?.name ?? 'unknown',
    workspace,
    moreWorkspaces,
    user,
    // With optional locks, a mere `git status` in another repository would ask to change it.
    env: {
      GIT_OPTIONAL_LOCKS: '0',
      ...process.env,
      ...(user && { HOME: user.home, USER: user.name, LOGNAME: user.name }),
    },
    stdio: 'inherit',
  };
}

async function cleaned(request: Launch, guard: Guard, flags: RunFlags): Promise<Launch> {
  if (flags.inheritEnv) return request;
  const keep = [...(flags.env ?? []), ...(guard.status.keep_env ?? [])];
  const model = { agent: findAgent(request.agent), clouds: await cloudsOf(request) };
  const { env, dropped, stripped } = cleanEnvironment(request.env, model, keep, flags.strictEnv);
  if (dropped.length > 0) tell(`not passed on: ${dropped.join(', ')}. --env NAME keeps one, --inherit-env all`);
  if (stripped.length > 0) tell(`passed on without the login: ${stripped.join(', ')}. --env NAME keeps one whole`);
  return { ...request, env };
}

function asksHere({ status }: Guard, { prompt = true }: RunFlags): boolean {
  return prompt && status.attends === true && !status.dry_run && isOursAlone();
}

/** The outcome is missing if the daemon had gone by the end. */
async function guarded(
  guard: Guard,
  request: Launch,
  { ui, stateDir }: RunFlags,
): Promise<{ status: number; outcome?: Outcome; summary?: Summary }> {
  if (ui) tell(`dashboard: ${await dashboardLink(guard, stateDir)}`);
  const launched = await launch(guard, request);
  const { session, relay } = launched;
  session.policy_notes?.forEach(tell);
  const { canary } = guard.status;
  if (!canary.passed && wasRejected(canary)) tell(`${canary.detail}. The fallback guards this session, and stops less`);
  if (guard.status.dry_run) tell('this is a dry run: nothing will be refused');
  if (!session.workspace) {
    tell('this session has no workspace, since ~ and / cannot be one. Start in a project folder, or use --workspace');
  }
  session.undo_gaps?.map(printable).forEach(tell);
  const attendant = relay && new Attendant(relay, guard.client, session.id, guard.status.backend === 'fallback');
  const finish = await followSession(guard.client, session.id, (alert) => attendant?.onAlert(alert));
  relaySignals(launched);
  void guard.lost?.then(() => launched.kill('SIGKILL'));
  await relay?.start();
  await attendant?.start();
  const status = await launched.go();
  await attendant?.stop();
  const outcome = await finish().catch(() => {
    tell(guard.lost ? 'the private daemon stopped, and the session with it' : 'the daemon is not there to report');
    if (!guard.lost && status !== 0 && guard.status.backend === 'fallback') {
      tell(
        'if calls failed with "Function not implemented" or it was killed, the gate died too, with no daemon to replace it',
      );
    }
    return undefined;
  });
  // Members are killed one by one, so a shell can see its child die and exit 0 before its own turn.
  const killed = outcome ? outcome.session.posture === 'killed' : guard.lost !== undefined;
  const summary = outcome && (await summaryToTell(guard.client, session));
  return { status: status === 0 && killed ? KILLED : status, outcome, summary };
}

function inspectCommand(session: string, stateDir?: string): string {
  if (!stateDir) return `akctl inspect ${session}`;
  const command = `akctl inspect ${session} --state-dir ${shellWord(stateDir)}`;
  try {
    accessSync(join(stateDir, 'wal'), constants.R_OK);
    return command;
  } catch {
    return `sudo ${command}`;
  }
}

/** Runs the command as one session. Resolves to the status to exit with. */
export async function run(command: string[], flags: RunFlags): Promise<number> {
  const request = await requestOf(command, flags);
  const writeReport = flags.report === undefined ? undefined : openReport(flags.report);
  const guard = await findGuard(flags, request.user?.uid ?? process.getuid?.() ?? 0);
  const { status, outcome, summary } = await cleaned(request, guard, flags)
    .then((clean) => guarded(guard, { ...withoutSharedService(clean), ownTerminal: asksHere(guard, flags) }, flags))
    .finally(() => guard.close());
  if (!outcome) return status === 0 && (flags.failOn || flags.report) ? OWN_FAILURE : status;

  summarize(outcome, summary).forEach(tell);
  if (metRefusal(outcome) && guard.keepsLog) {
    tell(`for more: ${inspectCommand(outcome.session.id, flags.stateDir)}`);
  }
  const { backend, dry_run } = guard.status;
  writeReport?.({
    command: await redactedCommand(command, guard.status),
    exit_status: status,
    backend,
    dry_run,
    ...outcome,
  });
  // A lost event may have been a refusal.
  const failed = metRefusal(outcome) || outcome.session.losses !== undefined;
  return status === 0 && flags.failOn && failed ? REFUSAL_MET : status;
}
