/* SPDX-License-Identifier: GPL-2.0 */
/* From planes to a verdict: the same meaning as src/policy's evaluator. */
#pragma once

#include "decision/automaton.h"
#include "files/path.h"
#include "secrets/maps.h"

#define TAINT_FACTS (FACT_SENSITIVE | FACT_USER_UNSEEN)

static __always_inline bool refuses(__u32 effect)
{
	return effect >= EFFECT_ASK;
}

static __always_inline struct set *facts_set(struct policy *policy, __u32 facts)
{
	return &policy->facts[MASKED(facts, FACT_COMBINATIONS - 1)];
}

/* The rules that ask for another content than this. */
static __always_inline struct set *barred_by_content(struct scratch *s, __u32 content)
{
	struct content_rules *rules = entry(&content_rules, s->generation_slot);

	return rules ? &rules->barred[INDEX(content, CONTENT_COUNT)] : NULL;
}

/* Keeps the matched rules that a plane's marks satisfy, or that leave the plane unconstrained. */
STEP narrow(__u32 id, __u32 plane)
{
	NEED_SCRATCH;
	NEED_POLICY;
	__u64 index = INDEX(plane, PLANE_COUNT), marked = -(__u64)((s->op.touched >> plane) & 1);
	struct set *marks = &s->plane[index], *open = &policy->unconstrained[index];

	if (plane >= PLANE_SUBCOMMAND && s->op.args.too_long) {
		marks = &policy->refusing;
		marked = -1;
	}
	EACH_WORD(i)
	s->matched.word[i] &= open->word[i] | (marks->word[i] & marked);
	return MORE;
}

STEP exclude(__u32 id, __u32 plane)
{
	NEED_SCRATCH;
	struct set *marks = &s->plane[INDEX(plane, PLANE_COUNT)];

	if (is_touched(s, plane))
		EACH_WORD(i)
	s->matched.word[i] &= ~marks->word[i];
	return DONE;
}

/* Combines the planes that describe the operation. The acting program is matched later, and only if a rule
 * names one. */
STEP settle(__u32 id)
{
	NEED_SCRATCH;
	NEED_POLICY;

	s->matched = s->armed;
	s->op.actor_known = false;
	narrow(id, PLANE_PATH);
	exclude(id, PLANE_PATH_EXCEPT);
	if (s->op.touched & ((1 << PLANE_VALUE) - (1 << PLANE_ADDRESS)) || s->op.args.too_long)
		return REPEAT(PLANE_VALUE - PLANE_ADDRESS, narrow(id, PLANE_ADDRESS + turn));
	/* A file operation marks none of those planes, so one pass does for them all. */
	EACH_WORD(i)
	s->matched.word[i] &= policy->path_only.word[i];
	return DONE;
}

static __always_inline void settle_actor(__u32 id, struct scratch *s)
{
	narrow(id, PLANE_BY);
	exclude(id, PLANE_BY_EXCEPT);
	s->op.actor_known = true;
}

STEP match_actor(__u32 id)
{
	NEED_SCRATCH;
	struct stored_path *script = bpf_map_lookup_elem(&scripts, &s->op.member.script);

	s->op.distrust = s->op.member.flags & MEMBER_DIRTY;
	s->op.object[ACTOR].location = s->op.member.executable;
	if (!build_path(id, ACTOR, 0))
		walk_path(id, START_BY_FLOATING, ACTOR);
	if (script) {
		place_text(s, ACTOR, script->text, script->length);
		s->op.distrust |= !(s->op.member.flags & MEMBER_PLAIN);
		walk_path(id, START_BY_FLOATING, ACTOR);
	}
	s->op.distrust = false;
	settle_actor(id, s);
	return DONE;
}

/* Picks the matched rules that cover an action. Returns whether the acting program must be matched for any of
 * them. */
STEP select_rules(__u32 id, __u32 action)
{
	NEED_SCRATCH;
	NEED_POLICY;
	struct set *covering = &policy->action[MASKED(action, ACTION_ROWS - 1)];
	struct set *barred = barred_by_content(s, action == ACTION_READ ? s->op.number & CONTENT_MASK : 0);
	__u64 asking = 0;

	if (!barred || (action == ACTION_LISTEN && !(covering = entry(&listening, s->generation_slot))))
		return DONE;
	EACH_WORD(i)
	{
		s->candidates.word[i] = s->matched.word[i] & covering->word[i] & ~barred->word[i];
		asking |= s->candidates.word[i] & policy->names_actor.word[i];
	}
	return asking && !s->op.actor_known;
}

STEP bit_number(__u64 lowest)
{
	return __builtin_popcountll(lowest - 1);
}

/* Removes the first pending rule and returns it, or NO_RULE. */
STEP take_pending(__u32 id)
{
	NEED_SCRATCH;

	EACH_WORD(i)
	{
		__u64 word = s->pending.word[i];

		if (word) {
			s->pending.word[i] = word & (word - 1);
			return i * 64 + bit_number(word & -word);
		}
	}
	return NO_RULE;
}

STEP is_recent(__u32 id, __u32 action, __u64 within_ns)
{
	NEED_SCRATCH;
	NEED_SESSION;
	__u64 then = session->marker[MASKED(action, MARKER_SLOTS - 1)];

	/* Another thread may have left the marker since this decision began. */
	return then && (!within_ns || (__s64)(s->op.now_ns - then) <= (__s64)within_ns);
}

STEP try_rule(__u32 id)
{
	NEED_SCRATCH;
	NEED_POLICY;
	__u32 number = take_pending(id);
	struct rule *rule = &policy->rule[INDEX(number, RULE_SLOTS)];

	if (number == NO_RULE)
		return DONE;
	if (rule->after &&
	    !REPEAT(MARKER_COUNT, (rule->after >> turn & 1) && is_recent(id, turn, rule->within_ns)))
		return MORE;
	if (rule->rate_count) {
		if (s->op.purpose == PURPOSE_DECIDE) {
			s->rated.word[INDEX(number / 64, SET_WORDS)] |= 1ULL << number % 64;
			s->op.authority.rated = true;
		}
		return MORE;
	}
	if (rule->effect == EFFECT_ASK && s->op.purpose == PURPOSE_FIRM_REACH)
		return MORE;
	if (rule->signal) {
		s->op.signals |= rule->signal;
		return MORE;
	}
	if (rule->flags & RULE_SHADOW) {
		if (s->op.found.shadow == NO_RULE)
			s->op.found.shadow = number;
		return MORE;
	}
	s->op.found.rule = number;
	s->op.found.effect = rule->effect;
	s->op.found.quiet = rule->flags & RULE_QUIET;
	return DONE;
}

STEP try_rules(__u32 id)
{
	return REPEAT(32, try_rule(id));
}

/* Leaves in `found` the first pending rule that decides, and returns its effect. */
STEP first_pending(__u32 id)
{
	NEED_SCRATCH;

	s->op.found = (struct verdict){.rule = NO_RULE, .shadow = NO_RULE};
	REPEAT(RULE_SLOTS / 32, try_rules(id));
	return s->op.found.effect;
}

/* An operation may be decided several times over. The strongest verdict stands, and the first among equals.
 */
STEP keep_stronger(__u32 id, __u32 action, __u32 facts)
{
	NEED_SCRATCH;
	struct verdict *found = &s->op.found, *kept = &s->op.verdict;

	found->action = action;
	found->facts = facts;
	found->guard = kept->guard;
	if (kept->shadow != NO_RULE)
		found->shadow = kept->shadow;
	kept->shadow = found->shadow;
	if (kept->action == ACTION_COUNT || found->effect > kept->effect)
		*kept = *found;
	return DONE;
}

STEP first_match(__u32 id, __u32 action)
{
	NEED_SCRATCH;
	NEED_POLICY;
	__u32 facts = s->op.facts;
	struct set *accepting = facts_set(policy, facts);

	EACH_WORD(i)
	s->pending.word[i] = s->candidates.word[i] & accepting->word[i] & policy->signals.word[i];
	first_pending(id);
	if ((s->op.signals & SIGNAL_CODE) && (facts & FACT_AGENT_WRITTEN))
		facts |= FACT_AGENT_CODE;
	if ((s->op.signals & SIGNAL_MODEL_LINK) || s->op.spare_taint)
		facts = (facts & ~TAINT_FACTS) | FACT_UPKEEP;
	if (s->op.signals & SIGNAL_UPKEEP)
		facts |= FACT_UPKEEP;
	accepting = facts_set(policy, facts);
	EACH_WORD(i)
	{
		__u64 accepted = s->candidates.word[i] & accepting->word[i], events = policy->events.word[i];

		s->fired.word[i] |= accepted & events;
		s->pending.word[i] = accepted & ~(policy->signals.word[i] | events);
	}
	first_pending(id);
	return keep_stronger(id, action, facts);
}

/* Decides one action from the settled planes. Inline, to save a frame on the deepest chain of calls. */
static __always_inline void decide(__u32 id, __u32 action)
{
	if (select_rules(id, action)) {
		match_actor(id);
		select_rules(id, action);
	}
	first_match(id, action);
}

/* Starts the planes afresh with an object's path. */
static __always_inline void match_path(__u32 id, struct scratch *s, __u32 side)
{
	s->op.touched = 0;
	walk_path(id, START_PATH_FLOATING, side);
}
