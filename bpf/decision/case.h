/* SPDX-License-Identifier: GPL-2.0 */
/* A case is the life of one decision: claim a scratch slot, load the session's state, decide, report, and
 * free the slot. */
#pragma once

#include "decision/chart.h"
#include "decision/grant.h"
#include "decision/pending_reason.h"

STEP try_claim(__u32 id)
{
	struct scratch *s = entry(&scratches, id);

	return s && !s->busy && !__sync_val_compare_and_swap(&s->busy, 0, 1);
}

/* Programs can be preempted, so a slot per CPU would not do. Returns SCRATCH_SLOTS if all are taken. */
STEP claim(void)
{
	__u32 first = bpf_get_smp_processor_id() * 4;

#pragma nounroll
	for (__u32 i = 0; i < SCRATCH_SLOTS; i++)
		if (try_claim((first + i) % SCRATCH_SLOTS))
			return (first + i) % SCRATCH_SLOTS;
	return SCRATCH_SLOTS;
}

/* Readies the slot for another operation of the same process. */
STEP next_operation(__u32 id)
{
	NEED_SCRATCH;

	s->op.verdict = (struct verdict){.rule = NO_RULE, .shadow = NO_RULE, .action = ACTION_COUNT};
	s->op.facts &= FACT_CHILD | TAINT_FACTS;
	s->op.signals = s->op.flags = s->op.tainted = s->op.outcome = s->op.list_size = s->op.touched = 0;
	s->op.args = (struct arguments){};
	s->fired = s->rated = (struct set){};
	s->op.authority.rated = false;
	return DONE;
}

/* Reads the generation, once for the whole decision. */
STEP prepare(__u32 id)
{
	NEED_SCRATCH;
	NEED_SETTINGS;

	__builtin_memset(&s->op, 0, sizeof(s->op));
	s->generation_slot = *(volatile __u8 *)&config->active;
	s->op.seed = config->seed;
	s->op.now_ns = bpf_ktime_get_ns();
	return next_operation(id);
}

STEP load_session(__u32 id)
{
	NEED_SCRATCH;
	NEED_SETTINGS;
	NEED_POLICY;
	NEED_SESSION;
	__u32 generation = config->generation[INDEX(s->generation_slot, GENERATION_SLOTS)];
	struct control *control = control_of(&s->op.member);
	__u64 half = MASKED(generation, 1);

	if (control && control->armed_for[half] == generation)
		s->armed = control->armed[half];
	else
		s->armed = policy->template[MASKED(s->op.member.agent, AGENT_SLOTS - 1)];
	REPEAT(CHART_SLOTS, apply_chart(id, turn));
	s->op.mounts = session->mounts;
	s->op.facts = session->taint | (s->op.member.flags & MEMBER_CHILD ? FACT_CHILD : 0);
	if (!config->dry_run && (session->killed || (control && control->killed)))
		s->op.result = RESULT_REFUSE | RESULT_KILL;
	return DONE;
}

/* Opens a case for a task in no session. NULL if every slot is taken. */
static __always_inline struct scratch *open_bare(__u32 *id, struct task_struct *task)
{
	struct scratch *s = entry(&scratches, *id = claim());

	if (s) {
		prepare(*id);
		s->op.task = (__u64)task;
		s->op.pid = pid_of(task);
		s->op.mounts = (__u64)READ(task, nsproxy, mnt_ns);
	}
	return s;
}

/* Opens a case for a member. On NULL, the hook must refuse: see `overloaded`. */
static __always_inline struct scratch *open_case(__u32 *id, struct task_struct *task, struct member *member,
						 enum stage stage)
{
	struct scratch *s = entry(&scratches, *id = claim());

	if (!s) {
		send_overload(member->slot, member->serial, pid_of(task), 0, OUTCOME_REFUSED);
		return NULL;
	}
	prepare(*id);
	s->op.task = (__u64)task;
	s->op.pid = pid_of(task);
	s->op.member = *member;
	s->op.stage = stage;
	load_session(*id);
	return s;
}

static __always_inline int overloaded(void)
{
	struct settings *config = entry(&settings, 0);

	return config && config->dry_run ? 0 : RESULT_REFUSE;
}

/* Returns what the hook must do, as a mask of `enum result`. */
static __always_inline int close_case(struct scratch *s)
{
	int result = s->op.result;

	asm volatile("" ::: "memory");
#ifdef __TARGET_ARCH_arm64
	/* There, a plain store could be seen before the last writes to the slot. */
	__sync_lock_test_and_set(&s->busy, 0);
#else
	s->busy = 0;
#endif
	return result;
}

/* Turns the verdict into an outcome. Returns whether the operation goes ahead and is to be recorded now. */
STEP rule_on(__u32 id)
{
	NEED_SCRATCH;
	NEED_SETTINGS;
	NEED_SESSION;
	struct verdict *verdict = &s->op.verdict;
	bool late = s->op.stage >= STAGE_AFTER, at_exec = verdict->action == ACTION_EXEC;

	if (s->op.result & RESULT_REFUSE && !verdict->guard)
		verdict->guard = GUARD_SESSION_KILLED;
	if (needs_authority(s))
		authorize(id);
	if (verdict->guard && !refuses(verdict->effect)) {
		verdict->effect = EFFECT_BLOCK;
		verdict->rule = NO_RULE;
		verdict->quiet = s->op.hushed;
	} else if (verdict->rule != NO_RULE) {
		verdict->guard = GUARD_NONE;
	}
	if (!refuses(verdict->effect))
		return s->op.stage != STAGE_PREVIEW;
	if (config->dry_run) {
		s->op.outcome = s->op.stage == STAGE_PREVIEW ? OUTCOME_NONE : OUTCOME_DRY_RUN;
		return s->op.stage != STAGE_PREVIEW;
	}
	if (verdict->effect == EFFECT_KILL) {
		session->killed = true;
		s->op.result |= RESULT_KILL;
	}
	if (!late) {
		s->op.result |= RESULT_REFUSE;
		s->op.outcome = s->op.result & RESULT_KILL ? OUTCOME_KILLED : OUTCOME_REFUSED;
		return false;
	}
	if (s->op.stage == STAGE_AFTER && !verdict->quiet && (at_exec || s->op.facts & FACT_CHILD))
		s->op.result |= RESULT_KILL;
	/* A program that dies before its first instruction has done nothing. */
	s->op.outcome = at_exec && s->op.result & RESULT_KILL ? OUTCOME_KILLED : OUTCOME_HAPPENED;
	return true;
}

static __always_inline void mark_done(struct scratch *s, struct session *session, __u32 action)
{
	__u32 marker = action == ACTION_LISTEN ? LISTEN_MARKER : action;

	session->marker[MASKED(marker, MARKER_SLOTS - 1)] = s->op.now_ns;
}

/* Sets the operation's marker, sends its event and steps the charts, unless a later hook will do so. */
STEP report(__u32 id)
{
	NEED_SCRATCH;
	NEED_SESSION;
	struct verdict *verdict = &s->op.verdict;
	__u32 urgency = URGENCY_BULK;

	if (verdict->quiet || (s->op.stage == STAGE_PREVIEW && !s->op.outcome))
		return DONE;
	mark_done(s, session, verdict->action);
	if (s->op.flags & FLAG_ALSO_READS) {
		mark_done(s, session, ACTION_READ);
		mark_done(s, session, ACTION_WRITE);
	}
	if (s->op.tainted || (verdict->effect == EFFECT_KILL && s->op.result))
		urgency = URGENCY_STATE;
	else if (verdict->effect >= EFFECT_ALERT || verdict->shadow != NO_RULE ||
		 s->op.flags & (FLAG_RUNS_EXECUTABLE | FLAG_RUNS_SCRIPT | FLAG_GRANTED | FLAG_SHARES))
		urgency = URGENCY_VERDICT;
	send_event(id, EVENT_OPERATION, urgency);
	if (s->op.result && !session->killed)
		note_refusal(id);
	step_charts(id, s);
	return DONE;
}

static __always_inline void conclude(__u32 id)
{
	rule_on(id);
	report(id);
}

/* Refuses something that no rule can allow. */
STEP trip_guard(__u32 id, __u32 guard, __u32 action)
{
	NEED_SCRATCH;

	s->op.verdict.guard = guard;
	s->op.verdict.action = action;
	s->op.verdict.facts = s->op.facts;
	conclude(id);
	return DONE;
}

/* Judges an action whose resource is a number, or a path that is already in place. */
STEP judge_plain(__u32 id, __u32 action)
{
	NEED_SCRATCH;

	if (s->op.object[SUBJECT].end)
		match_path(id, s, SUBJECT);
	else
		s->op.form = FORM_NUMBER;
	settle(id);
	decide(id, action);
	conclude(id);
	return DONE;
}

#define NAME_RESOURCE(s, literal)                                                                            \
	do {                                                                                                 \
		char name[] = literal;                                                                       \
		__builtin_memcpy((s)->text, name, sizeof(name));                                             \
		(s)->op.object[SUBJECT].at = 0;                                                              \
		(s)->op.object[SUBJECT].end = sizeof(name) - 1;                                              \
	} while (0)

/* Kills the current process if the result says so. */
static __always_inline int carry_out(int result)
{
	if (result & RESULT_KILL)
		bpf_send_signal(SIGKILL);
	return result;
}
