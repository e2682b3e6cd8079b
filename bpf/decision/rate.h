/* SPDX-License-Identifier: GPL-2.0 */
/* Rules with a rate: each lets `rate_count` operations of a session by in a window, and applies to the rest.
 */
#pragma once

#include "decision/decide.h"
#include "decision/charge.h"

/* A window is one word: the high bits hold when it opened, in milliseconds, and the low bits its count. */
#define COUNT_BITS 24
#define COUNT_MASK ((1 << COUNT_BITS) - 1)

/* Whether the rule's window has room. With `takes`, the operation is counted in it. */
STEP window_has_room(__u32 id, __u32 number, __u32 takes)
{
	NEED_SCRATCH;
	NEED_POLICY;
	struct rule *rule = &policy->rule[INDEX(number, RULE_SLOTS)];
	struct window_key key = {rule->id, s->op.member.serial};
	__u64 now_ms = s->op.now_ns / 1000000, seen = 0, *window = bpf_map_lookup_elem(&windows, &key);

	if (!window && takes) {
		update_map(&windows, &key, &seen, BPF_NOEXIST);
		window = bpf_map_lookup_elem(&windows, &key);
	}
	if (!window)
		return !takes;
	seen = *(volatile __u64 *)window;
	if (!seen || (__s64)(now_ms - (seen >> COUNT_BITS)) >= rule->rate_ms) {
		if (!takes)
			return true;
		/* If another thread opens the new window first, this operation is counted in that one. */
		__sync_val_compare_and_swap(window, seen, now_ms << COUNT_BITS);
	}
	return ((takes ? __sync_fetch_and_add(window, 1) : seen) & COUNT_MASK) < rule->rate_count;
}

/* Checks the next pending rule's rate. If the rate is used up, the rule's effect joins the verdict and
 * nothing is counted. */
STEP meter(__u32 id, __u32 takes)
{
	NEED_SCRATCH;
	NEED_POLICY;
	__u32 number = take_pending(id), held;
	struct rule *rule = &policy->rule[INDEX(number, RULE_SLOTS)];
	struct verdict *verdict = &s->op.verdict;
	/* The id is inverted so that this charge is apart from one for a grant of the same rule. */
	__u64 account = ~rule->id;

	if (number == NO_RULE)
		return DONE;
	if (follows_script(id, account))
		return MORE;
	held = already_charged(id, account);
	if (held || window_has_room(id, number, takes)) {
		if (takes)
			record_charge(id, account, held);
		return MORE;
	}
	s->rated.word[INDEX(number / 64, SET_WORDS)] &= ~(1ULL << number % 64);
	if (rule->flags & RULE_SHADOW) {
		verdict->shadow = verdict->shadow == NO_RULE ? number : verdict->shadow;
	} else if (rule->effect > verdict->effect) {
		verdict->effect = rule->effect;
		verdict->rule = number;
		s->op.flags |= FLAG_OVER_RATE;
	}
	return MORE;
}

/* Goes through the rules with a rate that the decision passed over. */
static __always_inline void meter_all(__u32 id, struct scratch *s, bool takes)
{
	s->pending = s->rated;
	REPEAT(RATED_SLOTS, meter(id, takes));
}
