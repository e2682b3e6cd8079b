/* SPDX-License-Identifier: GPL-2.0 */
/* Judging an exec: the file, the names that it goes by, and each argument. */
#pragma once

#include "processes/exit.h"
#include "files/provenance.h"
#include "secrets/streams.h"

#define ARGUMENTS_LIMIT (128 << 10)
#define ARGUMENT_CHUNK 1024
#define CLUSTER_LIMIT 32

STEP is_cluster_letter(__u32 id, __u32 index, __u32 length)
{
	NEED_SCRATCH;
	__u8 byte = byte_at(s, AREA_CHUNK + index), letter = byte | 0x20;

	return index >= length || (letter >= 'a' && letter <= 'z') || (byte >= '0' && byte <= '9');
}

static __always_inline void match_cluster(__u32 id, struct scratch *s, __u32 length)
{
	__u32 start = start_state(s, START_CLUSTER);

	if (!start || length < 3 || length > CLUSTER_LIMIT + 1 || s->text[AREA_CHUNK] != '-')
		return;
	if (REPEAT(CLUSTER_LIMIT, !is_cluster_letter(id, turn + 1, length)))
		return;
#pragma nounroll
	for (__u32 i = 1; i <= CLUSTER_LIMIT; i++)
		finish(id, walk(id, i < length ? start : 0, AREA_CHUNK + i, AREA_CHUNK + i + 1));
}

/* Picks the automata that the argument now beginning in AREA_CHUNK goes through. */
STEP begin_argument(__u32 id)
{
	NEED_SCRATCH;
	struct arguments *args = &s->op.args;
	bool open = !args->past_subcommand && !args->is_value, option = s->text[AREA_CHUNK] == '-';
	union row *places = args->index <= ARG_TERMS ? row_at(s, start_state(s, START_CLUSTER)) : NULL;

	args->placed_state = places ? places->state.next[MASKED(args->index, 0xff)] : 0;
	args->is_subcommand = open && !option;
	args->option_state[0] = open && option ? args->option_start[0] : 0;
	args->option_state[1] = open && option ? args->option_start[1] : 0;
	args->past_subcommand |= open && !option;
	return DONE;
}

/* Reads the next piece of an argument into AREA_CHUNK. Returns its size with a zero byte, or 0 at the end. */
STEP fetch_argument(__u32 id)
{
	NEED_SCRATCH;
	struct arguments *args = &s->op.args;
	long size;

	if (!args->inside && args->vector) {
		args->next = 0;
		args->unreadable =
			bpf_probe_read_user(&args->next, args->width == 4 ? 4 : 8, (void *)args->vector);
		args->vector += args->width;
	}
	if (args->vector ? !args->next : args->next >= args->limit)
		return 0;
	size = read_user_text(&s->text[AREA_CHUNK], ARGUMENT_CHUNK + 1, (void *)args->next);
	args->unreadable = size <= 0;
	if (size <= 0)
		return 0;
	args->next += size > ARGUMENT_CHUNK ? ARGUMENT_CHUNK : size;
	args->total += size > ARGUMENT_CHUNK ? ARGUMENT_CHUNK : size;
	list_add(s, &s->text[AREA_CHUNK], size > ARGUMENT_CHUNK ? ARGUMENT_CHUNK : size);
	args->too_long = args->total > ARGUMENTS_LIMIT;
	return args->too_long ? 0 : size;
}

/* Takes the piece in AREA_CHUNK through each part of a chain, and ends the argument if it is the last piece.
 */
static __always_inline void walk_argument(__u32 id, struct scratch *s, __u32 start, bool begins, __u32 end)
{
	EACH_PART (part, start_state(s, start), 0, 0) {
		__u16 *state = &s->argument_state[start == START_SUBCOMMAND][MASKED(place, PART_LIMIT - 1)];

		*state = walk(id, begins ? part : *state, AREA_CHUNK, end);
		if (!s->op.args.inside)
			finish(id, *state);
	}
}

STEP match_argument(__u32 id)
{
	NEED_SCRATCH;
	struct arguments *args = &s->op.args;
	__u32 size = fetch_argument(id), end = AREA_CHUNK + size - 1;
	bool begins = !args->inside;

	if (!size)
		return DONE;
	args->inside = size > ARGUMENT_CHUNK;
	if (!args->index) {
		args->index = !args->inside;
		return MORE;
	}
	if (begins)
		begin_argument(id);
	walk_argument(id, s, START_ARG, begins, end);
	if (args->is_subcommand)
		walk_argument(id, s, START_SUBCOMMAND, begins, end);
	args->option_state[0] = walk(id, args->option_state[0], AREA_CHUNK, end);
	args->option_state[1] = walk(id, args->option_state[1], AREA_CHUNK, end);
	args->placed_state = walk(id, args->placed_state, AREA_CHUNK, end);
	if (args->inside)
		return MORE;
	args->index++;
	finish(id, args->placed_state);
	args->is_value = finish(id, args->option_state[0]) | finish(id, args->option_state[1]);
	if (begins)
		match_cluster(id, s, size - 1);
	return MORE;
}

/* Two nested loops of 363 turns cover the limit, even if every argument is empty. */
STEP match_arguments(__u32 id)
{
	return REPEAT(363, match_argument(id));
}

STEP match_argument_count(__u32 id)
{
	NEED_SCRATCH;
	__u32 count = s->op.args.index ? s->op.args.index - 1 : 0;
	union row *counts = count < 128 ? row_at(s, start_state(s, START_CLUSTER)) : NULL;

	finish(id, counts ? counts->state.next[MASKED(128 + count, 0xff)] : 0);
	return DONE;
}

/* Matches the base name on one side as the program, and readies the table of its options. */
STEP match_program(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	struct object *name = object_of(s, side);
	__u32 base = base_name(id, name->at, name->end);

	if (name->at == name->end)
		return DONE;
	EACH_PART (part, start_state(s, START_PROGRAM), base, name->end)
		finish(id, walk(id, part, base, name->end));
	*text_at(s, name->end) = 0;
	s->op.args.option_start[MASKED(side, 1)] =
		walk(id, start_state(s, START_OPTION), base, name->end + 1);
	return DONE;
}

/* Fills the planes from the subject, the name as invoked on the target side, and `args`. */
static __always_inline void match_exec(__u32 id, struct scratch *s)
{
	match_path(id, s, SUBJECT);
	match_program(id, SUBJECT);
	s->op.distrust = true;
	match_program(id, TARGET);
	if (find_alias(id, TARGET)) {
		walk_path(id, START_PATH_FLOATING, TARGET);
		match_program(id, TARGET);
	}
	s->op.distrust = false;
	s->op.object[TARGET].at = s->op.object[TARGET].end = 0;
	REPEAT(363, match_arguments(id));
	match_argument_count(id);
}

STEP judge_exec(__u32 id)
{
	NEED_SCRATCH;

	learn_file(id, SUBJECT);
	if (s->op.facts & FACT_AGENT_WRITTEN) {
		s->op.facts |= FACT_AGENT_CODE;
		s->op.flags |= s->op.flags & FLAG_RUNS_SCRIPT ? 0 : FLAG_RUNS_EXECUTABLE;
	}
	match_exec(id, s);
	/* The kernel's own copy of the arguments is judged later. If that cannot be read, assume the worst.
	 */
	if (s->op.args.unreadable && s->op.stage == STAGE_PREVIEW)
		return DONE;
	s->op.args.too_long |= s->op.args.unreadable;
	if (s->op.stage == STAGE_AFTER)
		remember_exec(id);
	settle(id);
	decide(id, ACTION_EXEC);
	note_housekeeper(id);
	name_directory(id);
	conclude(id);
	return DONE;
}

/* Marks the string that was just read into the target's area as the name by which the program was invoked. */
static __always_inline void set_invoked(struct scratch *s, long size)
{
	s->op.object[TARGET].at = TARGET * AREA_SIZE;
	s->op.object[TARGET].end = TARGET * AREA_SIZE + (size > 0 ? size - 1 : 0);
}

#define INVOKED(s) &(s)->text[TARGET * AREA_SIZE], PATH_LIMIT

/* Uses the process's own arguments, from the one at `first` on. */
static __always_inline void use_own_arguments(struct scratch *s, __u64 first)
{
	struct task_struct *task = (struct task_struct *)s->op.task;

	s->op.args.next = first ?: READ(task, mm, arg_start);
	s->op.args.limit = READ(task, mm, arg_end);
}
