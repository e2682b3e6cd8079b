/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An agent's service can work for several projects at once, and its session then has a workspace for each. A
 * command belongs to the project in whose folder it starts, and no other workspace lets anything through for
 * it.
 */
#pragma once

#include "decision/automaton.h"
#include "files/path.h"

STEP is_another_project(__u32 id, __u32 index)
{
	NEED_SCRATCH;
	struct root *root = root_at(s, index);

	return root && project_of_root(root);
}

/* Takes the root's project if the root holds the actor's path, and is the deepest so far that does. */
STEP try_project(__u32 id, __u32 index)
{
	NEED_SCRATCH;
	struct object *path = &s->op.object[ACTOR];
	struct root *root = root_at(s, index);

	if (!root || root->above)
		return DONE;

	__u32 rest = path->at + root->length;

	if (kind_of_root(root) != ROOT_WORKSPACE || root->as_length || root->length <= s->op.program.deepest)
		return MORE;
	if (rest > path->end || (rest < path->end && byte_at(s, rest) != '/'))
		return MORE;
	if (hash_of(id, s, path->at, rest) == root->hash) {
		s->op.program.deepest = root->length;
		s->op.program.project = project_of_root(root);
	}
	return MORE;
}

/* The project of a command that the agent is starting. */
STEP find_project(__u32 id)
{
	NEED_SCRATCH;
	struct task_struct *task = (struct task_struct *)s->op.task;

	if (!REPEAT(ROOT_SLOTS, is_another_project(id, turn)))
		return 0;
	s->op.program.project = NO_PROJECT;
	s->op.object[ACTOR] = (struct object){.location = LOCATION(task, fs, pwd)};
	if (!build_path(id, ACTOR, 0))
		REPEAT(ROOT_SLOTS, try_project(id, turn));
	return s->op.program.project;
}
