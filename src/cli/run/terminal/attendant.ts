/** Brings a session's approvals and refusals to the terminal, and takes the answers back to the daemon. */
import type { Client } from '../../../control/client';
import { describeAlert } from '../../../history/describe';
import type { Approval, OpenQuestion } from '../../../model/approval';
import type { Alert } from '../../../model/events';
import { type Answer, ask } from './ask';
import type { Relay } from './relay';

const LOOK_EVERY_MS = 1000;
/** After a question is put away, the user has this long with the session before the next one. */
const RESPITE_MS = 5000;

/** Some agents ask tmux about their terminal as they start. Nobody needs to hear of that at every launch. */
function isTerminalProbe({ syscall, action }: Alert): boolean {
  const [socket] = process.env.TMUX?.split(',') ?? [];
  return syscall?.resource === `unix:${socket}` && !action?.tool_use_id;
}

export class Attendant {
  private open: OpenQuestion[] = [];
  /** How often each approval had been tried when it was put away. Another try brings it back. */
  private putAway = new Map<string, number>();
  private asking?: { id: string; withdrawal: AbortController };
  private isAway = (): boolean => false;
  private looks = Promise.resolve();
  private isLookDue = false;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly relay: Relay,
    private readonly client: Client,
    private readonly session: string,
    private readonly canHold: boolean,
  ) {}

  /** Resolves once the daemon knows that somebody is there. */
  start(): Promise<void> {
    this.timer = setInterval(() => void this.look(), LOOK_EVERY_MS);
    return this.look();
  }

  /** What outlives the command is not kept waiting. */
  stop(): Promise<void> {
    clearInterval(this.timer);
    return this.look();
  }

  onAlert(alert: Alert): void {
    if (alert.approval_id) return void this.look();
    if ((alert.outcome !== 'refused' && alert.outcome !== 'killed') || isTerminalProbe(alert)) return;
    this.relay.notice(`refused: ${describeAlert(alert)} (rule ${alert.rule_name})`);
  }

  /** Looks run one at a time, and any number that are asked for meanwhile make one. */
  private look(): Promise<void> {
    if (this.isLookDue) return this.looks;
    this.isLookDue = true;
    return (this.looks = this.looks.then(() => this.lookNow()));
  }

  private async lookNow(): Promise<void> {
    this.isLookDue = false;
    const away = !this.relay.isInForeground || this.isAway();
    // A host daemon may be restarting. Its approvals survive that.
    const open = await this.client.ask('Attend', { session: this.session, away }).catch(() => undefined);
    if (!open) return;
    this.open = open;
    const { asking, putAway } = this;
    if (asking && !open.some(({ approval }) => approval.id === asking.id)) asking.withdrawal.abort();
    const next = open.find(({ approval }) => putAway.get(approval.id) !== approval.attempts);
    if (next && !asking && !away && !this.isAway()) void this.put(next);
  }

  private async put(question: OpenQuestion): Promise<void> {
    const { approval } = question;
    const withdrawal = new AbortController();
    this.asking = { id: approval.id, withdrawal };
    const answer = await ask(this.relay, { ...question, canHold: this.canHold }, withdrawal.signal);
    await this.carryOut(approval, answer).catch((error: Error) => {
      this.putAllAway();
      this.relay.notice(`could not take your answer: ${error.message}`);
    });
    // A look that began before the answer would bring the same question again.
    await this.looks;
    this.asking = undefined;
    await this.look();
  }

  private async carryOut({ id, summary }: Approval, answer: Answer): Promise<void> {
    if (answer === 'withdrawn') return;
    if (answer === 'no') return void (await this.client.deny(id));
    if (answer !== 'later' && answer !== 'unseen') return void (await this.client.approve(id, { scope: answer }));
    this.putAllAway(answer === 'unseen');
    this.relay.notice(`left for \`akctl approvals\`: ${summary}`);
  }

  /** The calls that wait are refused, and their approvals stay pending. */
  private putAllAway(untilInput = false): void {
    const now = performance.now();
    this.putAway = new Map(this.open.map(({ approval }) => [approval.id, approval.attempts]));
    this.isAway = () => performance.now() < now + RESPITE_MS || (untilInput && this.relay.lastInputAt < now);
  }
}
