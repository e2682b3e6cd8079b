/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Judging a rename or a link. Besides the rules on its two names, it is refused if the new name would let the
 * session do what the old one did not, or would put a directory's contents where they may not be written.
 */
#pragma once

#include "files/file.h"

#define BOTH_FAMILIES (1 << FAMILY_FLOATING | 1 << FAMILY_ANCHORED)
#define LINK_ACTIONS                                                                                         \
	(1 << ACTION_READ | 1 << ACTION_WRITE | 1 << ACTION_CHMOD | 1 << ACTION_CHOWN | 1 << ACTION_EXEC)

static __always_inline __u64 marks_word(struct scratch *s, __u32 plane, int i)
{
	return s->plane[plane].word[i] & -(__u64)((s->op.touched >> plane) & 1);
}

/* Notes which rules cover one name for any process of the session, and which could cover something below
 * it. */
STEP record_reach(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	NEED_POLICY;
	struct set *covers = &s->reach.covers[MASKED(side, 1)], *below = &s->reach.below[MASKED(side, 1)];
	__u32 facts = s->op.facts & ~FACT_CHILD;
	struct set *as_agent = facts_set(policy, facts), *as_child = facts_set(policy, facts | FACT_CHILD);
	struct set *open = policy->unconstrained;
	__u64 loose = -(__u64)(side == TARGET);
	/* Only this session knows a secret file under any name, so for later ones it must keep a guarded
	 * name. */
	bool is_public = !s->op.directory && (s->op.number & CONTENT_MASK) == CONTENT_PUBLIC;
	struct set *barred = barred_by_content(s, is_public ? CONTENT_PUBLIC : CONTENT_UNKNOWN);

	if (!barred)
		return DONE;
#pragma nounroll
	for (int turn = 0; turn < SET_WORDS; turn++) {
		__u64 i = INDEX(turn, SET_WORDS), allowing = policy->allowing.word[i];
		__u64 conditional = policy->names_actor.word[i] | ~open[PLANE_ARG].word[i] |
				    ~open[PLANE_SUBCOMMAND].word[i] | (as_agent->word[i] ^ as_child->word[i]);
		__u64 live = s->armed.word[i] & (as_agent->word[i] | as_child->word[i]) &
			     ~policy->signals.word[i] & ~policy->events.word[i] & ~(allowing & conditional) &
			     ~marks_word(s, PLANE_PATH_EXCEPT, i) & ~barred->word[i] &
			     (open[PLANE_PROGRAM].word[i] | marks_word(s, PLANE_PROGRAM, i)) &
			     open[PLANE_ADDRESS].word[i] & open[PLANE_PORT].word[i] &
			     open[PLANE_HOST].word[i];

		covers->word[i] = live & (open[PLANE_PATH].word[i] | marks_word(s, PLANE_PATH, i)) &
				  ~(marks_word(s, PLANE_BELOW_EXCEPT, i) & loose);
		below->word[i] = live & policy->refusing.word[i] & marks_word(s, PLANE_BELOW, i);
	}
	return DONE;
}

/* Matches one name. A directory's name gets a final slash, so that it stands for all that it holds. */
STEP walk_name(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	struct object *name = object_of(s, side), *moved = &s->op.object[SUBJECT];

	s->op.ends[0] = s->op.ends[1] = 0;
	*text_at(s, name->end) = '/';
	name->end += s->op.directory;
	match_path(id, s, side);
	name->end -= s->op.directory;
	if (is_regular(moved) && moved->mode & S_IXANY)
		match_program(id, side);
	__builtin_memcpy(s->reach.ends[MASKED(side, 1)], s->op.ends, sizeof(s->op.ends));
	return record_reach(id, side);
}

/* The effect that refuses an action on one name, or with `below` on something under it; or 0. */
STEP is_held(__u32 id, __u32 side, __u32 action, __u32 below, __u32 purpose)
{
	NEED_SCRATCH;
	NEED_POLICY;
	struct set *covers = &s->reach.covers[MASKED(side, 1)], *under = &s->reach.below[MASKED(side, 1)];
	struct set *covering = &policy->action[MASKED(action, ACTION_ROWS - 1)],
		   *open = policy->unconstrained;
	__u64 deep = -(__u64)(below != 0), unnamed = -(__u64)(action == ACTION_EXEC && side == SUBJECT);

	/* A rule that refuses every program but a list protects no file in particular, so it does not forbid
	 * moving one. */
	EACH_WORD(i)
	s->pending.word[i] = (covers->word[i] | (under->word[i] & deep)) & covering->word[i] &
			     ~(open[PLANE_PATH].word[i] & open[PLANE_PROGRAM].word[i] & unnamed);
	s->op.purpose = purpose;
	first_pending(id);
	s->op.purpose = PURPOSE_DECIDE;
	return refuses(s->op.found.effect) ? s->op.found.effect : 0;
}

STEP refuse_move(__u32 id, __u32 action, __u32 effect)
{
	NEED_SCRATCH;

	s->op.found.effect = effect;
	s->op.found.quiet = false;
	return keep_stronger(id, action, s->op.facts);
}

/* Refuses the move if the action is refused under the old name and not under the new. A new name that only an
 * Ask rule covers is weaker than a Block. If both names are only asked about, so is the move. */
static __always_inline void check_action(__u32 id, __u32 action, __u32 reported)
{
	__u32 target = is_held(id, TARGET, action, false, PURPOSE_REACH);

	if (target > EFFECT_ASK || !is_held(id, SUBJECT, action, true, PURPOSE_REACH))
		return;
	refuse_move(id, reported, target ? EFFECT_ASK : EFFECT_BLOCK);
	if (is_held(id, SUBJECT, action, true, PURPOSE_FIRM_REACH))
		refuse_move(id, reported, EFFECT_BLOCK);
}

static __always_inline void check_actions(__u32 id, __u32 actions, __u32 reported)
{
#pragma nounroll
	for (__u32 action = 0; action <= ACTION_EXEC; action++)
		if (actions >> action & 1)
			check_action(id, action, reported);
}

STEP check_file_reach(__u32 id, __u32 reported)
{
	NEED_SCRATCH;

	s->op.directory = false;
	s->op.below = 0;
	walk_name(id, SUBJECT);
	walk_name(id, TARGET);
	check_actions(id, LINK_ACTIONS, reported);
	return DONE;
}

/* If the automaton ends in the same state for both names, the same rules cover all that lies below them. */
STEP check_directory_reach(__u32 id)
{
	NEED_SCRATCH;

	s->op.directory = true;
	s->op.below = 0;
	walk_name(id, SUBJECT);
	walk_name(id, TARGET);
	s->op.below = (s->reach.ends[SUBJECT][FAMILY_FLOATING] != s->reach.ends[TARGET][FAMILY_FLOATING]) |
		      (s->reach.ends[SUBJECT][FAMILY_ANCHORED] != s->reach.ends[TARGET][FAMILY_ANCHORED])
			      << 1;
	walk_name(id, SUBJECT);
	walk_name(id, TARGET);
	check_actions(id, LINK_ACTIONS | 1 << ACTION_DELETE, ACTION_RENAME);
	s->op.directory = false;
	s->op.below = 0;
	return DONE;
}

/* These two are steps of their own, since Linux 6.1 has no room for their stack on the deepest chain of
 * calls. */
STEP keep_matched_reach(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	struct set *covers = &s->reach.covers[MASKED(side, 1)], *below = &s->reach.below[MASKED(side, 1)];

	EACH_WORD(i)
	{
		covers->word[i] &= s->matched.word[i];
		below->word[i] &= s->matched.word[i];
	}
	return DONE;
}

STEP drop_matched_reach(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	struct set *below = &s->reach.below[MASKED(side, 1)];

	EACH_WORD(i)
	below->word[i] &= ~s->matched.word[i];
	return DONE;
}

/* Notes the rules that name what is below a symbolic link's place. The link would lead those writes
 * elsewhere. */
STEP record_link_reach(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	struct object *name = object_of(s, side);
	__u8 first = byte_at(s, name->base);

	s->op.directory = true;
	s->op.below = BOTH_FAMILIES;
	/* Walk a made-up sibling first. A rule that also applies below that one does not single out this
	 * name, and is left out. */
	*text_at(s, name->base) = 1;
	walk_name(id, side);
	*text_at(s, name->base) = first;
	s->matched = s->reach.below[MASKED(side, 1)];
	walk_name(id, side);
	drop_matched_reach(id, side);
	s->op.directory = false;
	s->op.below = 0;
	return DONE;
}

/*
 * Refuses to put a directory or a symbolic link where its contents may not be written, by the reach that was
 * last noted. A rule that lets this process write those files one by one does not stand in the way.
 */
STEP check_place(__u32 id, __u32 side, __u32 reported)
{
	NEED_SCRATCH;
	NEED_POLICY;

	if (!is_held(id, side, ACTION_WRITE, true, PURPOSE_REACH))
		return DONE;
	s->op.touched = 0;
	s->matched = *facts_set(policy, s->op.facts);
	match_actor(id);
	keep_matched_reach(id, side);
	if (is_held(id, side, ACTION_WRITE, true, PURPOSE_REACH))
		refuse_move(id, reported, EFFECT_BLOCK);
	return DONE;
}

STEP decide_name(__u32 id, __u32 side, __u32 action)
{
	NEED_SCRATCH;

	learn_file(id, side);
	decide_aspects(id, s, side, action);
	return DONE;
}

STEP swap_sides(__u32 id)
{
	NEED_SCRATCH;

	s->op.object[ACTOR] = s->op.object[SUBJECT];
	s->op.object[SUBJECT] = s->op.object[TARGET];
	s->op.object[TARGET] = s->op.object[ACTOR];
	return DONE;
}

STEP record_move(__u32 id)
{
	NEED_SCRATCH;

	s->op.authority.moves = true;
	if (rule_on(id)) {
		learn_file(id, SUBJECT);
		/* A rename onto a directory fails unless that is empty, so the target must not be noted as
		 * the session's own. */
		if (s->op.facts & FACT_PREEXISTING || (s->op.object[TARGET].mode & S_IFMT) != S_IFDIR)
			set_created(id, TARGET, !(s->op.facts & FACT_PREEXISTING));
		note_planted(id, TARGET);
	}
	/* The event's resource is the name that the verdict is about. */
	if (s->op.verdict.action == ACTION_WRITE)
		swap_sides(id);
	return report(id);
}

static __always_inline void decide_move(__u32 id, struct scratch *s, bool renames)
{
	struct object *moved = &s->op.object[SUBJECT];
	__u32 type = moved->mode & S_IFMT;

	if (renames)
		decide_name(id, SUBJECT, ACTION_RENAME);
	decide_name(id, TARGET, ACTION_WRITE);
	if (type == S_IFLNK) {
		record_link_reach(id, TARGET);
		check_place(id, TARGET, ACTION_WRITE);
	}
	learn_file(id, SUBJECT);
	learn_content(id);
	/* A name that was taken as the caller wrote it may be a file's or a directory's. */
	if (type != S_IFDIR)
		check_file_reach(id, renames ? ACTION_RENAME : ACTION_WRITE);
	if (renames && (type == S_IFDIR || !type)) {
		check_directory_reach(id);
		check_place(id, TARGET, ACTION_RENAME);
	}
}

/* Both sides must be located. */
static __always_inline void judge_move(__u32 id, struct scratch *s, bool renames, __u32 flags)
{
	s->op.flags |= renames ? FLAG_RENAMES : 0;
	s->op.flags |= renames && s->op.object[TARGET].exists ? FLAG_REPLACES : 0;
	s->op.flags |= flags & RENAME_EXCHANGE ? FLAG_INEXACT : 0;
	decide_move(id, s, renames);
	if (flags & RENAME_EXCHANGE && !refuses(s->op.verdict.effect)) {
		swap_sides(id);
		decide_move(id, s, renames);
	}
	record_move(id);
}

static __always_inline void judge_symlink(__u32 id, struct scratch *s)
{
	decide_file(id, ACTION_WRITE);
	record_link_reach(id, SUBJECT);
	check_place(id, SUBJECT, ACTION_WRITE);
	record_change(id);
}
