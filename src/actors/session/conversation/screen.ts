/** Settles a call's standing before its rules are armed: its rates, the decision provider's answer, and any grant. */
import type { ExactAction } from '../../../model/approval';
import type { PolicySet, Rule } from '../../../model/rule';
import type { Heard, Message, Standing } from '../../../model/semantic';
import { refuses } from '../../../model/verdict';
import { decideMessage, judgesMessages, keyOf } from '../../../policy';
import { Windows } from '../../../policy/rates';
import type { SessionPorts } from '../../ports';
import { factsOf } from '../snapshot';
import type { Host } from './host';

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

export class Screen {
  private readonly windows = new Windows();
  private readonly known = new Map<string, Standing | undefined>();

  constructor(
    private readonly ports: SessionPorts,
    private readonly host: Host,
  ) {}

  /** This races the tool, so it waits for no thread. */
  standingOf(heard: Heard, message: Message): Standing | undefined {
    const set = this.ports.generations()[0]?.set;
    if (!set?.rules.some(needsScreening)) return undefined;
    const action = actionOf(heard);
    const id = heard.content.tool_use && JSON.stringify([heard.content.tool_use.id, action?.resource, action?.input]);
    if (id && heard.repeated && this.known.has(id)) return this.known.get(id);
    const standing = this.settle(set, message, action, heard.timeNs);
    if (id && heard.source === 'transcript') this.known.set(id, standing);
    if (this.known.size > CALLS_REMEMBERED) this.known.delete(this.known.keys().next().value as string);
    return standing;
  }

  private settle(set: PolicySet, message: Message, action: ExactAction | undefined, nowNs: number): Standing {
    const { snapshot } = this.host;
    const { session, profile = { user: '', groups: [], roots: [] } } = snapshot.context;
    const { authority, dryRun } = this.ports;
    const objection = message.call && action && authority?.objection(session.id, action, message.call.intents);
    const external = objection ? set.rules.filter((rule) => rule.external).map(keyOf) : [];
    const standing: Standing = { due: [...this.windows.due(set.rules, nowNs), ...external], objection };

    const { rule: index = -1, rated = [] } = decideMessage(set, factsOf(snapshot, profile), { ...message, standing });
    const rule = set.rules[index];
    if (rule?.effect === 'Ask' && action && authority && !dryRun) {
      if (authority.useGrant(session.id, rule, action)) standing.granted = keyOf(rule);
      else standing.approval = authority.ask(session.id, rule, action);
    }
    if (!rule || !refuses(rule.effect) || standing.granted) {
      for (const passed of rated) this.windows.count(set.rules[passed]!, nowNs);
    }
    return standing;
  }
}
