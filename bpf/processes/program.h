/* SPDX-License-Identifier: GPL-2.0 */
/* Telling what a process has just become: an agent, an interpreter, or neither. */
#pragma once

#include "processes/exec.h"
#include "processes/projects.h"

#define OPTIONS_BEFORE_OPERAND 16

/* A signature yields two sets of agents: those whose session it starts, and those that count it as their own.
 */
#define STARTS(value) ((__u16)(value))
#define OWNS(value) ((__u32)(value) >> AGENT_SLOTS)
_Static_assert(AGENT_SLOTS == 16, "both sets must fit one value");

/* Reads the argument at `args.next` into AREA_CHUNK and moves on. Returns its length, or -1 past the last. */
STEP take_argument(__u32 id)
{
	NEED_SCRATCH;
	long size;

	if (s->op.args.next >= s->op.args.limit)
		return -1;
	size = read_user_text(&s->text[AREA_CHUNK], PATH_LIMIT, (void *)s->op.args.next);
	if (size <= 0)
		return -1;
	s->op.args.next += size;
	return size - 1;
}

STEP find_operand(__u32 id, __u32 skipped)
{
	NEED_SCRATCH;
	struct program *program = &s->op.program;
	__u64 at = s->op.args.next;
	int length = take_argument(id);
	__u32 end = AREA_CHUNK + length, agents;

	if (length < 0)
		return DONE;
	if (s->text[AREA_CHUNK] == '-')
		return MORE;
	program->operand = hash_of(id, s, base_name(id, AREA_CHUNK, end), end);
	program->operand_at = at;
	program->plain = !skipped;
	agents = value_of(id, START_SCRIPT_SIGNATURE, AREA_CHUNK, end);
	if (program->kinds & KIND_AGENT_HOST) {
		program->proves |= OWNS(agents);
		program->resembles |= skipped ? 0 : STARTS(agents);
	}
	return DONE;
}

/* Fills in `program`. The subject is the executable; a `#!` script's name, if any, is on the target side. */
STEP identify(__u32 id)
{
	NEED_SCRATCH;
	struct object *file = &s->op.object[SUBJECT], *script = &s->op.object[TARGET];
	struct program *program = &s->op.program;
	__u32 by_file = value_of(id, START_SIGNATURE, file->at, file->end), by_name, base, end;
	int length;

	program->kinds = value_of(id, START_KIND, file->base, file->end);
	use_own_arguments(s, 0);
	length = take_argument(id);
	end = AREA_CHUNK + (length < 0 ? 0 : length);
	base = base_name(id, AREA_CHUNK, end);
	by_name = value_of(id, START_SIGNATURE, AREA_CHUNK, end);
	program->kinds |= value_of(id, START_KIND, base, end) & KIND_AGENT_HOST;
	program->resembles = STARTS(by_file | by_name);
	program->proves =
		OWNS(by_name & (file->location.dentry == s->op.member.executable.dentry ? -1 : by_file));
	if (script->end) {
		by_name = value_of(id, START_SIGNATURE, script->at, script->end);
		program->resembles |= STARTS(by_name);
		program->proves |= OWNS(by_name);
	}
	if (program->kinds)
		REPEAT(OPTIONS_BEFORE_OPERAND, find_operand(id, turn));
	return DONE;
}

/* Updates the case's member for its new image. The subject is the executable. */
STEP become(__u32 id, __u32 is_script)
{
	NEED_SCRATCH;
	struct task_struct *task = (struct task_struct *)s->op.task;
	struct member *member = &s->op.member;
	struct program *program = &s->op.program;
	bool launched = member->flags & MEMBER_LAUNCHER, was_child = member->flags & MEMBER_CHILD, written;
	bool named = program->proves >> member->agent & 1;
	__u32 flags = 0;

	learn_file(id, SUBJECT);
	written = s->op.facts & FACT_AGENT_WRITTEN;
	if (!launched && (was_child || written || !named))
		flags = MEMBER_CHILD;
	else if (program->kinds & KIND_ENV && (is_script || launched))
		flags = MEMBER_LAUNCHER;
	if (flags & MEMBER_CHILD && program->resembles | program->proves)
		flags |= MEMBER_NESTED;
	if (written)
		flags |= MEMBER_DIRTY;
	if (written && named && !launched && !was_child && !program->kinds)
		flags |= MEMBER_COPY;
	if (was_child)
		flags |= member->flags / MEMBER_PROJECT * MEMBER_PROJECT;
	else if (flags & MEMBER_CHILD)
		flags |= find_project(id) * MEMBER_PROJECT;
	if (program->kinds & KIND_INTERPRETER)
		flags |= MEMBER_INTERPRETER;
	if (program->kinds & KIND_LOADER)
		flags |= MEMBER_LOADER;
	if (program->operand_at && flags & (MEMBER_INTERPRETER | MEMBER_LOADER))
		flags |= MEMBER_SEEKING | (program->plain || is_script ? MEMBER_PLAIN : 0);
	member->flags = flags | (member->flags & MEMBER_LAUNCHED);
	member->exec_id = READ(task, self_exec_id);
	member->executable = s->op.object[SUBJECT].location;
	member->requested = (struct location){};
	member->operand = program->operand;
	member->operand_at = program->operand_at;
	member->script = 0;
	return DONE;
}

/* Has the arguments begin at a `#!` script's name, which follows the interpreter and at most one option. */
STEP use_script_arguments(__u32 id)
{
	NEED_SCRATCH;
	__u64 second, name = path_hash(id, s, TARGET);
	int length;

	use_own_arguments(s, 0);
	take_argument(id);
	second = s->op.args.next;
	length = take_argument(id);
	if (length < 0 || hash_of(id, s, AREA_CHUNK, AREA_CHUNK + length) == name)
		s->op.args.next = second;
	return DONE;
}
