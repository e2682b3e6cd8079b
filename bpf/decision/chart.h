/* SPDX-License-Identifier: GPL-2.0 */
/* Statecharts: each is a table of flat states, and a session's place in it is one word. */
#pragma once

#include "decision/decide.h"
#include "core/report.h"

#define STEP_ATTEMPTS 256

/* The index of a chart's place in the session; or CHART_PLACES if it has none. */
STEP find_place(__u32 slot, __u32 chart)
{
	struct session *session = entry(&sessions, slot);

	if (session)
#pragma unroll
		for (int i = 0; i < CHART_PLACES; i++)
			if (session->chart[i] == chart)
				return i;
	return CHART_PLACES;
}

STEP try_place(__u32 slot, __u32 chart, __u32 place)
{
	struct session *session = entry(&sessions, slot);
	__u32 holder;

	if (!session)
		return false;
	holder = __sync_val_compare_and_swap(&session->chart[MASKED(place, CHART_PLACES - 1)], 0, chart);
	return !holder || holder == chart;
}

/* Like find_place, but takes a free place if the chart has none. */
static __always_inline __u32 take_place(__u32 slot, __u32 chart)
{
	if (find_place(slot, chart) == CHART_PLACES)
		REPEAT(CHART_PLACES, try_place(slot, chart, turn));
	return find_place(slot, chart);
}

static __always_inline struct chart *chart_at(struct policy *policy, __u32 number)
{
	return &policy->chart[MASKED(number, CHART_SLOTS - 1)];
}

STEP is_state(__u32 id, __u32 row_number, __u32 state)
{
	NEED_SCRATCH;
	union row *row = row_at(s, row_number);

	return row && row->flat.id == state;
}

/* The row of a position's state. Its index may be another generation's, and an unknown state is the initial
 * one. */
STEP find_state(__u32 id, __u32 number, __u64 word)
{
	NEED_SCRATCH;
	NEED_POLICY;
	struct chart *chart = chart_at(policy, number);
	union position position = {word};

	if (!position.state)
		return chart->first;
	if (position.index < chart->rows && is_state(id, chart->first + position.index, position.state))
		return chart->first + position.index;
#pragma nounroll
	for (__u32 i = 0; i < 2 * FLAT_STATES; i++) {
		if (i >= chart->rows)
			break;
		if (is_state(id, chart->first + i, position.state))
			return chart->first + i;
	}
	return chart->first;
}

/* Disarms the rules that ask for another state of one chart. */
STEP apply_chart(__u32 id, __u32 number)
{
	NEED_SCRATCH;
	NEED_POLICY;
	NEED_SESSION;
	__u32 chart = chart_at(policy, number)->id, place;
	__u64 word;
	union row *row;

	if (!chart)
		return DONE;
	place = find_place(s->op.member.slot, chart);
	word = *(volatile __u64 *)&session->position[MASKED(place, CHART_PLACES - 1)];
	if ((row = row_at(s, find_state(id, number, place == CHART_PLACES ? 0 : word))))
		EACH_WORD(i)
	s->armed.word[i] &= ~row->flat.barred.word[i];
	return MORE;
}

/* Returns whether the position was still `from`. */
static __always_inline bool move_position(struct session *session, __u32 place, __u64 from, __u64 to)
{
	if (__sync_val_compare_and_swap(&session->position[MASKED(place, CHART_PLACES - 1)], from, to) !=
	    from)
		return false;
	__sync_fetch_and_add(&session->steps, 1);
	return true;
}

/* Takes the transition for `step.rule`, if there is one. Returns MORE if another task stepped first. */
STEP try_step(__u32 id, __u32 place)
{
	NEED_SCRATCH;
	NEED_POLICY;
	NEED_SESSION;
	struct step *step = &s->op.step;
	struct rule *rule = &policy->rule[INDEX(step->rule, RULE_SLOTS)];
	union position from = {*(volatile __u64 *)&session->position[MASKED(place, CHART_PLACES - 1)]};
	union row *row = row_at(s, find_state(id, rule->chart, from.word));
	__u32 next = row ? row->flat.next[MASKED(rule->event, CHART_EVENTS - 1)] : 0;

	if (!next || !(row = row_at(s, chart_at(policy, rule->chart)->first + next - 1)))
		return DONE;
	step->to = (union position){.state = row->flat.id, .index = next - 1, .count = from.count + 1}.word;
	if (!move_position(session, place, from.word, step->to))
		return MORE;
	s->op.list_size = 0;
	list_add(s, step, sizeof(*step));
	send_event(id, EVENT_STEP, URGENCY_VERDICT);
	return DONE;
}

STEP fire_event(__u32 id)
{
	NEED_SCRATCH;
	NEED_POLICY;
	__u32 number = take_pending(id), place;
	struct rule *rule = &policy->rule[INDEX(number, RULE_SLOTS)];
	bool stopped = s->op.outcome == OUTCOME_REFUSED || s->op.outcome == OUTCOME_KILLED;

	if (number == NO_RULE)
		return DONE;
	if (rule->verdicts ? !(rule->verdicts >> s->op.verdict.effect & 1) : stopped)
		return MORE;
	s->op.step.rule = number;
	s->op.step.chart = chart_at(policy, rule->chart)->id;
	place = take_place(s->op.member.slot, s->op.step.chart);
	if (place != CHART_PLACES)
		REPEAT(STEP_ATTEMPTS, try_step(id, place));
	return MORE;
}

/* Fires the events that the operation matched, in order. Its own event must have just been sent. */
static __always_inline void step_charts(__u32 id, struct scratch *s)
{
	if (s->op.member.slot == SPARE_SLOT)
		return;
	s->op.step.cause = s->event.seq;
	s->pending = s->fired;
	REPEAT(RULE_SLOTS, fire_event(id));
}
