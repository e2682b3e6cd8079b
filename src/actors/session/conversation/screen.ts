/** Settles a call's standing before its rules are armed: its rates, the decision provider's answer, and any grant. */
import { growingCache } from '../../../model/cache';
import type { ExactAction, ApprovalRequest } from '../../../model/approval';
import type { Message } from '../../../model/operation';
import type { PolicySet, Rule } from '../../../model/rule';
import type { Heard, Standing } from '../../../model/semantic';
import { refuses } from '../../../model/verdict';
import { judgeMessage, judgesMessages, keyOf } from '../../../policy';
import { Windows } from '../../../policy/rates';
import type { Self } from '../self';
import { factsOf } from '../snapshot';
import type { Ruling } from './judge';

/** A transcript and the wire both tell of a call, which must count once. */
const CALLS_REMEMBERED = 256;

function needsScreening(rule: Rule): boolean {
  return Boolean(rule.rateLimit ?? rule.external ?? rule.effect === 'Ask') && judgesMessages(rule);
}

function actionOf({ content: { tool_use, mcp_method, mcp_params }, descriptor }: Heard): ExactAction | undefined {
  if (tool_use) return { op: 'tool', resource: tool_use.name, input: tool_use.input ?? {}, descriptor };
  if (!mcp_method) return undefined;
  // `_meta` holds a progress token, which differs with each try.
  const input = Object.fromEntries(Object.entries(mcp_params ?? {}).filter(([key]) => key !== '_meta'));
  return { op: 'mcp', resource: mcp_method, input, descriptor };
}

interface Screening {
  standing?: Standing;
  /** The verdict that screening came to, so that the pool need not come to it again. */
  ruling?: Ruling;
  /** What a person must approve. */
  request?: ApprovalRequest;
}

export class Screen {
  private readonly windows = new Windows();
  private readonly known = growingCache<string, Standing>(CALLS_REMEMBERED);

  constructor(private readonly self: Self) {}

  /** This races the tool, so it waits for no thread. After a fault, every rate counts as reached and no grant holds. */
  check(heard: Heard, message: Message): Screening {
    let screening: Screening = { standing: { due: 'all', objection: 'AgentKnox could not check this call' } };
    this.self.effects.attempt(() => (screening = this.screen(heard, message)));
    return screening;
  }

  private screen(heard: Heard, message: Message): Screening {
    const set = this.self.ports.generations()[0]?.set;
    if (!set?.rules.some(needsScreening)) return {};
    const action = actionOf(heard);
    const id = heard.content.tool_use && JSON.stringify([heard.content.tool_use.id, action?.resource, action?.input]);
    if (id && heard.repeated && this.known.has(id)) return { standing: this.known.get(id) };
    const screening = this.settle(set, message, action, heard.timeNs);
    if (id && heard.source === 'transcript') this.known.set(id, screening.standing);
    return screening;
  }

  private settle(set: PolicySet, message: Message, action: ExactAction | undefined, nowNs: number): Screening {
    const { snapshot, key, ports } = this.self;
    const { profile } = snapshot.context;
    const { authority, dryRun } = ports;
    const objection = message.call && action && authority?.objection(key.id, action, message.call.intents);
    const external = objection ? set.rules.filter((rule) => rule.external).map(keyOf) : [];
    const standing: Standing = { due: [...this.windows.due(set.rules, nowNs), ...external], objection };

    const facts = factsOf(snapshot, profile ?? { user: '', groups: [], roots: [] });
    const ruling: Ruling = { ...judgeMessage(set, facts, { ...message, standing }), rules: set.rules };
    const rule = set.rules[ruling.rule ?? -1];
    const asks = rule?.effect === 'Ask' && action && authority && !dryRun;
    if (asks && authority.useGrant(key.id, rule, action)) [standing.granted, ruling.effect] = [keyOf(rule), 'Audit'];
    if (!refuses(ruling.effect)) for (const passed of ruling.rated ?? []) this.windows.count(set.rules[passed]!, nowNs);
    // Without the profile, the rules for this user and workspace were left out. The judge waits for it.
    return { standing, ruling: profile && ruling, request: asks && !standing.granted ? { rule, action } : undefined };
  }
}
