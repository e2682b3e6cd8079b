/* SPDX-License-Identifier: GPL-2.0 */
/* Judging an open or a change of one file. */
#pragma once

#include "processes/exec.h"
#include "files/special.h"
#include "secrets/content.h"

static __always_inline void decide_aspects(__u32 id, struct scratch *s, __u32 side, __u32 action)
{
	match_path(id, s, side);
	settle(id);
	decide(id, action);
	if (s->op.flags & FLAG_ALSO_READS)
		decide(id, ACTION_READ);
}

/* Decides under the subject's own name, and under the one by which a rule knows the same file. */
STEP decide_file(__u32 id, __u32 action)
{
	NEED_SCRATCH;

	learn_file(id, SUBJECT);
	decide_aspects(id, s, SUBJECT, action);
	if (action != ACTION_DELETE && find_alias(id, TARGET))
		decide_aspects(id, s, TARGET, action);
	else
		s->op.object[TARGET].at = s->op.object[TARGET].end = 0;
	return DONE;
}

STEP record_change(__u32 id)
{
	NEED_SCRATCH;
	struct object *subject = &s->op.object[SUBJECT];
	struct dentry *dentry = (struct dentry *)subject->location.dentry;

	if (READ(dentry, d_sb, s_magic) == BPF_FS_MAGIC)
		s->op.verdict.guard = GUARD_SELF_PROTECTION;
	rule_on(id);
	if (!(s->op.result & RESULT_REFUSE) && !subject->exists) {
		set_created(id, SUBJECT, true);
		note_planted(id, SUBJECT);
	}
	return report(id);
}

/* The subject must be located. */
static __always_inline void judge_change(__u32 id, struct scratch *s, __u32 action)
{
	if (s->op.object[SUBJECT].internal)
		return;
	decide_file(id, action);
	record_change(id);
}

STEP names_library(__u32 id, __u32 at)
{
	NEED_SCRATCH;
	__u32 word = *(__u32 *)text_at(s, at), end = s->op.object[SUBJECT].end;

	return at + 3 <= end && (word & 0xffffff) == ('.' | 's' << 8 | 'o' << 16) &&
	       (at + 3 == end || word >> 24 == '.');
}

/*
 * Whether the file being opened is what an interpreter or ld.so was asked to run. A link may have given it
 * another name, so the first executable file that is no library will do.
 */
STEP is_operand(__u32 id)
{
	NEED_SCRATCH;
	struct object *file = &s->op.object[SUBJECT];

	if (!(s->op.member.flags & MEMBER_SEEKING) || s->op.stage == STAGE_PREVIEW || !is_regular(file))
		return false;
	if (hash_of(id, s, file->base, file->end) == s->op.member.operand)
		return true;
	/* Node reads its own executable before its script. */
	if (file->location.dentry == s->op.member.executable.dentry)
		return false;
	return file->mode & S_IXANY && !REPEAT(128, names_library(id, file->base + turn));
}

/* Records the file that an interpreter or ld.so was asked to run. Returns whether to judge the open as an
 * exec: always for ld.so, and for an interpreter if a session wrote the file. */
STEP adopt_operand(__u32 id)
{
	NEED_SCRATCH;
	NEED_POLICY;
	struct object *file = &s->op.object[SUBJECT];
	struct member *member = entry(&members, s->op.pid);
	__u32 length = file->end - file->at;

	if (!member)
		return false;
	learn_file(id, SUBJECT);
	member->flags &= ~MEMBER_SEEKING;
	if (s->op.facts & FACT_AGENT_WRITTEN)
		member->flags |= MEMBER_DIRTY | MEMBER_CHILD;
	use_own_arguments(s, member->operand_at);
	if (member->flags & MEMBER_LOADER)
		return true;
	if (length < STORED_PATH_SIZE) {
		s->stored.length = length;
		bpf_probe_read_kernel(s->stored.text, INDEX(length, STORED_PATH_SIZE), text_at(s, file->at));
		member->script = path_hash(id, s, SUBJECT);
		s->op.flags |= member->flags & MEMBER_PLAIN ? FLAG_SCRIPT : 0;
		if (!bpf_map_lookup_elem(&scripts, &member->script))
			update_map(&scripts, &member->script, &s->stored, BPF_NOEXIST);
	}
	if (!(s->op.facts & FACT_AGENT_WRITTEN))
		return false;
	s->op.flags |= FLAG_RUNS_SCRIPT;
	EACH_WORD(i)
	s->armed.word[i] &= policy->names_provenance.word[i] | policy->allowing.word[i];
	return true;
}

/* Returns the action that an open with these flags is. */
STEP begin_open(__u32 id, __u32 flags)
{
	NEED_SCRATCH;
	bool writes = flags & (O_ACCMODE | O_CREAT | O_TRUNC);

	s->op.value = flags;
	if (writes && (flags & O_ACCMODE) != O_WRONLY)
		s->op.flags |= FLAG_ALSO_READS;
	if (!s->op.verdict.guard)
		s->op.verdict.guard = guard_of_file(id, writes);
	return writes ? ACTION_WRITE : ACTION_READ;
}

STEP record_open(__u32 id)
{
	NEED_SCRATCH;
	struct object *file = &s->op.object[SUBJECT];

	note_unread(id);
	if (rule_on(id) && is_regular(file)) {
		follow_content(id);
		if ((s->op.value & O_ACCMODE) != O_WRONLY)
			note_read(id);
		if (s->op.value & (O_ACCMODE | O_CREAT | O_TRUNC)) {
			note_written(file->inode, s->op.member.serial,
				     (s->op.facts & TAINT_FACTS) | s->op.tainted);
			note_planted(id, SUBJECT);
		}
	}
	return report(id);
}

/* The subject must be located. An open that is part of an exec is judged as that exec. */
static __always_inline void judge_open(__u32 id, struct scratch *s, __u32 flags)
{
	if (flags & (O_PATH | O_EXECUTING) || s->op.object[SUBJECT].internal)
		return;
	if (!(flags & O_ACCMODE) && is_operand(id) && adopt_operand(id)) {
		judge_exec(id);
		if (s->op.result)
			return;
		next_operation(id);
		load_session(id);
	}
	learn_content(id);
	decide_file(id, begin_open(id, flags));
	record_open(id);
}

static __always_inline void judge_opened(__u32 id, struct scratch *s, struct file *file, __u32 flags)
{
	s->op.object[SUBJECT].location = LOCATION(file, f_path);
	locate(id, SUBJECT);
	s->op.authority.created = READ(file, f_mode) & FMODE_CREATED;
	if (s->op.authority.created || flags & O_UNNAMED)
		note_made(id);
	judge_open(id, s, flags);
}
