/* SPDX-License-Identifier: GPL-2.0 */
/* What comes between a decision and its outcome: rates can make it stronger, and a grant can lift an Ask. */
#pragma once

#include "decision/fingerprint.h"
#include "decision/rate.h"

static __always_inline bool needs_authority(struct scratch *s)
{
	return s->op.verdict.effect == EFFECT_ASK ||
	       (s->op.authority.rated && s->op.verdict.effect < EFFECT_ASK);
}

/* An approval of an exec holds for one working directory. The event carries it in the target's place. */
STEP name_directory(__u32 id)
{
	NEED_SCRATCH;

	if (!needs_authority(s))
		return DONE;
	s->op.object[TARGET].location = LOCATION((struct task_struct *)s->op.task, fs, pwd);
	if (build_path(id, TARGET, 0) || s->op.list_size >= LIST_LIMIT || s->op.args.too_long)
		s->op.flags |= FLAG_INEXACT;
	return DONE;
}

/* An open socket is judged again when its session's state changes. */
static __always_inline bool is_rejudged(struct scratch *s)
{
	__u32 action = s->op.verdict.action;

	return s->op.stage == STAGE_PREVIEW && (action == ACTION_CONNECT || action == ACTION_LISTEN);
}

/* Whether the open could show what was in the file. */
static __always_inline bool reveals(struct scratch *s)
{
	return s->op.verdict.action == ACTION_WRITE && s->op.flags & FLAG_ALSO_READS &&
	       !(s->op.value & O_TRUNC) && s->op.object[SUBJECT].exists && !s->op.authority.created;
}

/* Returns whether a grant covers the operation, having taken one of its uses. */
STEP use_grant(__u32 id, __u64 rule)
{
	NEED_SCRATCH;
	struct grant_key key = {rule, s->op.authority.fingerprint, s->op.member.serial};
	struct grant *grant = bpf_map_lookup_elem(&grants, &key);
	__u32 held;

	if (follows_script(id, rule))
		return true;
	if (!grant || s->op.flags & FLAG_INEXACT || (reveals(s) && !grant->reads))
		return false;
	/* Like an open file, a connection outlasts the uses and the time of the grant that let it be made. */
	if (is_rejudged(s) && s->op.authority.granted == rule)
		return true;
	if (bpf_ktime_get_boot_ns() >= grant->expires_ns ||
	    grant->uid != READ((struct task_struct *)s->op.task, cred, uid.val))
		return false;
	held = already_charged(id, rule);
	if (!held && (grant->used >= grant->uses || __sync_fetch_and_add(&grant->used, 1) >= grant->uses))
		return false;
	record_charge(id, rule, held);
	return true;
}

/* Applies rates and grants to the verdict. Rates are checked before they are counted, so that an operation
 * which ends up refused uses none of them. */
STEP authorize(__u32 id)
{
	NEED_SCRATCH;
	NEED_POLICY;
	struct verdict *verdict = &s->op.verdict;
	bool rated = s->op.authority.rated && !is_rejudged(s);
	__u64 rule;

	/* If a guard refuses the operation, nobody is asked to approve it. The exec of a `#!` interpreter is
	 * left to the later look, which sees its real arguments. */
	if (verdict->guard || s->op.authority.interpreter) {
		if (verdict->effect == EFFECT_ASK) {
			verdict->effect = EFFECT_ALLOW;
			verdict->rule = NO_RULE;
		}
		return DONE;
	}
	take_fingerprint(id);
	if (rated)
		meter_all(id, s, false);
	if (verdict->effect == EFFECT_ASK) {
		rule = policy->rule[INDEX(verdict->rule, RULE_SLOTS)].id;
		if (!rule || !use_grant(id, rule))
			return DONE;
		s->op.authority.granted = rule;
		s->op.flags |= FLAG_GRANTED;
		verdict->effect = EFFECT_AUDIT;
	}
	if (rated && !refuses(verdict->effect))
		meter_all(id, s, true);
	if (refuses(verdict->effect))
		s->op.flags &= ~FLAG_GRANTED;
	return DONE;
}
