/* SPDX-License-Identifier: GPL-2.0 */
/* Walking the compiled automaton. Each walk adds to the planes of rules that the text satisfies. */
#pragma once

#include "core/text.h"

enum family {
	FAMILY_FLOATING,
	FAMILY_ANCHORED
};

static __always_inline union row *row_at(struct scratch *s, __u32 index)
{
	void *table = entry(&rows, s->generation_slot);

	return table ? entry(table, index) : NULL;
}

static __always_inline bool is_touched(struct scratch *s, __u32 plane)
{
	return s->op.touched & (1 << plane);
}

static __always_inline bool excepts(__u32 plane)
{
	return (1 << plane) & (1 << PLANE_PATH_EXCEPT | 1 << PLANE_BELOW_EXCEPT | 1 << PLANE_BY_EXCEPT);
}

/* Adds one row to its plane, and returns the next row of the chain. */
STEP add_mark(__u32 id, __u32 index)
{
	NEED_SCRATCH;
	struct policy *policy = entry(&policies, s->generation_slot);
	union row *row = row_at(s, index);

	if (!row || !policy)
		return 0;

	__u32 plane = INDEX(row->mark.plane, PLANE_COUNT);
	struct set *set = &s->plane[INDEX(plane, PLANE_COUNT)];
	__u64 keep = -(__u64)((s->op.touched >> plane) & 1), barred = -(__u64)s->op.distrust;

	if (barred && excepts(plane))
		return row->mark.more;
	if (plane == PLANE_VALUE)
		barred = 0;
	EACH_WORD(i)
	set->word[i] =
		(set->word[i] & keep) | (row->mark.rules.word[i] & ~(policy->allowing.word[i] & barred));
	s->op.touched |= 1 << plane;
	return row->mark.more;
}

static __always_inline void add_marks(__u32 id, __u32 index)
{
#pragma nounroll
	for (int i = 0; i <= ARG_TERMS && index; i++)
		index = add_mark(id, index);
}

STEP walk_bytes(__u32 id)
{
	NEED_SCRATCH;
	void *table = entry(&rows, s->generation_slot);
	__u32 state = s->op.walk.state;

	if (!table)
		return DONE;
#pragma nounroll
	for (int i = 0; i < 32; i++) {
		struct state *row = bpf_map_lookup_elem(table, &state);

		if (!row)
			return DONE;
		if (row->passing && row->passing != s->op.walk.passed) {
			s->op.walk.passed = row->passing;
			add_marks(id, row->passing);
		}
		if (s->op.walk.at >= s->op.walk.end)
			return DONE;
		s->op.walk.state = state = row->next[byte_at(s, s->op.walk.at++)];
		if (!state)
			return DONE;
	}
	return MORE;
}

/* Returns the state that the text leads to from `state`. */
STEP walk(__u32 id, __u32 state, __u32 at, __u32 end)
{
	NEED_SCRATCH;

	if (!state)
		return 0;
	s->op.walk.state = state;
	s->op.walk.at = at;
	s->op.walk.end = end;
	s->op.walk.passed = 0;
	REPEAT(AREA_SIZE / 32, walk_bytes(id));
	return s->op.walk.state;
}

/* Ends a text in `state`. Returns whether a pattern ends there too. */
STEP finish(__u32 id, __u32 state)
{
	NEED_SCRATCH;
	union row *row = state ? row_at(s, state) : NULL;

	if (!row || !row->state.final)
		return false;
	add_marks(id, row->state.final);
	return true;
}

static __always_inline __u32 start_state(struct scratch *s, __u32 start)
{
	struct policy *policy = entry(&policies, s->generation_slot);

	return policy ? policy->start[INDEX(start, START_COUNT)] : 0;
}

STEP mirror_byte(__u32 id)
{
	NEED_SCRATCH;
	__u32 at = s->op.mirror.at;

	if (s->op.mirror.low + 1 < s->op.mirror.high) {
		char *low = text_at(s, s->op.mirror.low++), *high = text_at(s, --s->op.mirror.high),
		     byte = *low;

		*low = *high;
		*high = byte;
		return MORE;
	}
	if (at > s->op.mirror.end)
		return DONE;
	if (at == s->op.mirror.end || byte_at(s, at) == '/') {
		s->op.mirror.low = s->op.mirror.begin;
		s->op.mirror.high = at;
		s->op.mirror.begin = at + 1;
	}
	s->op.mirror.at++;
	return MORE;
}

STEP mirror_bytes(__u32 id)
{
	return REPEAT(64, mirror_byte(id));
}

/* Returns the first state of the part that follows this one, or 0, and readies the text for it. */
STEP next_part(__u32 id, __u32 part, __u32 at, __u32 end)
{
	NEED_SCRATCH;
	union row *row = row_at(s, part);

	if (!row)
		return 0;
	if (row->state.mirrors) {
		s->op.mirror.low = s->op.mirror.high = s->op.mirror.begin = s->op.mirror.at = at;
		s->op.mirror.end = end;
		/* A byte takes one step to be found, and half of one to be swapped. */
		REPEAT(2 * AREA_SIZE / 64, mirror_bytes(id));
	}
	return row->state.next_part;
}

/* Runs the next statement with `part` at the first state of each part in a chain, over the text given. */
#define EACH_PART(part, first, at, end)                                                                      \
	_Pragma("nounroll") for (__u32 place = 0, part = (first); place < PART_LIMIT && part;                \
				 place++, part = part > LAST_LONE_START ? next_part(id, part, at, end) : 0)

/* For a start whose patterns are never split. */
static __always_inline void walk_whole(__u32 id, struct scratch *s, __u32 start, __u32 at, __u32 end)
{
	finish(id, walk(id, start_state(s, start), at, end));
}

/* The bits that a family such as START_KIND yields for a text. */
STEP value_of(__u32 id, __u32 start, __u32 at, __u32 end)
{
	NEED_SCRATCH;

	s->op.touched &= ~(1 << PLANE_VALUE);
	walk_whole(id, s, start, at, end);
	return is_touched(s, PLANE_VALUE) ? s->plane[PLANE_VALUE].word[0] : 0;
}

/* Sums of these are equal only by chance, unless the same states were added. */
static __always_inline __u64 scattered(__u64 state)
{
	state *= 0x9e3779b97f4a7c15;
	return (state ^ state >> 32) * 0x9e3779b97f4a7c15;
}

STEP finish_path(__u32 id, __u32 state, __u32 family)
{
	NEED_SCRATCH;
	union row *row = state ? row_at(s, state) : NULL;

	if (!row)
		return DONE;
	add_marks(id, row->state.final);
	s->op.ends[MASKED(family, 1)] += scattered(state);
	if (s->op.below & (1 << family))
		add_marks(id, row->state.below);
	return DONE;
}

static __always_inline struct root *root_at(struct scratch *s, __u32 index)
{
	struct control *control = control_of(&s->op.member);
	struct session *session;

	if (control && control->has_roots)
		return index < control->root_count ? &control->root[INDEX(index, ROOT_SLOTS)] : NULL;
	session = entry(&sessions, s->op.member.slot);
	return session && index < 2 ? &session->root[MASKED(index, 1)] : NULL;
}

/* Returns the state in which a part stands after the name that a linked root goes by, which is in AREA_SMALL.
 */
static __always_inline __u32 enter_root(__u32 id, __u32 part, __u32 length)
{
	if (!length)
		return part;

	__u32 state = walk(id, part, AREA_SMALL, AREA_SMALL + length);

	if (part > LAST_LONE_START)
		next_part(id, part, AREA_SMALL, AREA_SMALL + length);
	return state;
}

static __always_inline __u32 kind_of_root(const struct root *root)
{
	return root->kind % ROOT_PROJECT;
}

static __always_inline __u32 project_of_root(const struct root *root)
{
	return root->kind / ROOT_PROJECT;
}

/* Whether the root is the workspace of a project that this command does not belong to. */
static __always_inline bool is_foreign(const struct root *root, const struct member *member)
{
	return member->flags & MEMBER_CHILD && kind_of_root(root) == ROOT_WORKSPACE &&
	       project_of_root(root) != member->flags / MEMBER_PROJECT;
}

/* Walks what follows one of the session's roots, if the path begins with it. */
STEP walk_root(__u32 id, __u32 first, __u32 side, __u32 index)
{
	NEED_SCRATCH;
	struct object *path = object_of(s, side);
	struct root *root = root_at(s, index);

	/* Directories above a root come last, and matter only to a directory that moves. */
	if (!root || (root->above && !s->op.directory))
		return DONE;

	__u32 rest = path->at + root->length, chain = start_state(s, first + 2 + kind_of_root(root));
	bool distrust = s->op.distrust;

	if (!chain || !root->length || rest > path->end || (rest < path->end && byte_at(s, rest) != '/'))
		return MORE;
	if ((root->above && rest + 1 != path->end) || hash_of(id, s, path->at, rest) != root->hash)
		return MORE;
	s->op.distrust |= is_foreign(root, &s->op.member);
	if (root->as_length || root->above) {
		s->op.distrust = true;
		__builtin_memcpy(&s->text[AREA_SMALL], root->as, ROOT_AS_SIZE);
	}
	/* A directory's name ends in a slash here, which a pattern for a file would not match. */
	rest += root->above == ABOVE_FILE;
	EACH_PART (part, chain, rest, path->end)
		finish_path(id, walk(id, enter_root(id, part, root->as_length), rest, path->end),
			    FAMILY_ANCHORED);
	s->op.distrust = distrust;
	return MORE;
}

STEP walk_chain(__u32 id, __u32 chain, __u32 at, __u32 end, __u32 family)
{
	EACH_PART (part, chain, at, end)
		finish_path(id, walk(id, part, at, end), family);
	return DONE;
}

/* Walks an object's path from the four starts that begin with `first`. */
STEP walk_path(__u32 id, __u32 first, __u32 side)
{
	NEED_SCRATCH;
	struct object *path = object_of(s, side);

	walk_chain(id, start_state(s, first), path->at, path->end, FAMILY_FLOATING);
	walk_chain(id, start_state(s, first + 1), path->at, path->end, FAMILY_ANCHORED);
	return REPEAT(ROOT_SLOTS, walk_root(id, first, side, turn));
}
