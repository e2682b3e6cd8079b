/* SPDX-License-Identifier: GPL-2.0 */
/* Judging an exit. Its program and arguments are gone by then, so each exec notes which rules they satisfy.
 */
#pragma once

#include "decision/case.h"

STEP has_run(__u32 id, __u32 command)
{
	NEED_SCRATCH;

#pragma unroll
	for (int i = 0; i < COMMAND_SLOTS; i++)
		if (s->op.member.ran[i] == command)
			return i + 1;
	return 0;
}

STEP remember_command(__u32 id)
{
	NEED_SCRATCH;
	NEED_POLICY;
	__u32 number = take_pending(id), command = policy->rule[INDEX(number, RULE_SLOTS)].command, vacant;

	if (number == NO_RULE)
		return DONE;
	if (!has_run(id, command) && (vacant = has_run(id, 0)))
		s->op.member.ran[MASKED(vacant - 1, COMMAND_SLOTS - 1)] = command;
	return MORE;
}

/* Notes which rules on exits this exec matches. The note survives further execs, as in `#!/usr/bin/env node`,
 * but a fork does not inherit it. */
STEP remember_exec(__u32 id)
{
	NEED_SCRATCH;
	NEED_POLICY;

	s->matched = policy->names_command;
	narrow(id, PLANE_PATH);
	exclude(id, PLANE_PATH_EXCEPT);
	REPEAT(PLANE_VALUE - PLANE_PROGRAM, narrow(id, PLANE_PROGRAM + turn));
	s->pending = s->matched;
	return REPEAT(RULE_SLOTS, remember_command(id));
}

STEP recall_command(__u32 id)
{
	NEED_SCRATCH;
	NEED_POLICY;
	__u32 number = take_pending(id);

	if (number == NO_RULE)
		return DONE;
	if (!has_run(id, policy->rule[INDEX(number, RULE_SLOTS)].command))
		s->matched.word[INDEX(number / 64, SET_WORDS)] &= ~(1ULL << number % 64);
	return MORE;
}

/* `value` is the wait status. A death by signal has the code that a shell would give it. */
STEP judge_exit(__u32 id)
{
	NEED_SCRATCH;
	NEED_POLICY;
	__u32 signal = s->op.value & 0x7f;

	s->matched = s->armed;
	s->pending = policy->names_command;
	REPEAT(RULE_SLOTS, recall_command(id));
	s->text[AREA_SMALL] = signal ? 128 + signal : s->op.value >> 8;
	walk_whole(id, s, START_EXIT_CODE, AREA_SMALL, AREA_SMALL + 1);
	REPEAT(PLANE_PROGRAM - PLANE_ADDRESS, narrow(id, PLANE_ADDRESS + turn));
	decide(id, ACTION_EXIT);
	conclude(id);
	return DONE;
}
