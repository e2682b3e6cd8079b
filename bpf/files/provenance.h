/* SPDX-License-Identifier: GPL-2.0 */
/* What is remembered of files: who created or wrote them, and the taint that they carry. */
#pragma once

#include "decision/case.h"

static __always_inline bool is_regular(const struct object *object)
{
	return (object->mode & S_IFMT) == S_IFREG;
}

static __always_inline struct file_note *note_of(__u64 inode)
{
	struct file_key key = key_of(inode);

	return inode ? bpf_map_lookup_elem(&files, &key) : NULL;
}

static __always_inline struct file_note *note_on(struct object *object)
{
	return object->inode ? bpf_map_lookup_elem(&files, &object->key) : NULL;
}

/* The fallback judges a change after the fact, by the name that the caller wrote, and so knows no inode. */
static __always_inline bool is_as_written(struct scratch *s, const struct object *object)
{
	return object->name && s->op.stage == STAGE_AFTER;
}

static __always_inline struct created_key identity_key(struct scratch *s, const struct object *object)
{
	return (struct created_key){object->key, 0, s->op.member.serial};
}

/* The hooks that make a directory, link or node see no inode yet, so its entry in its parent stands for it.
 */
static __always_inline struct created_key entry_key(__u32 id, struct scratch *s, const struct object *object)
{
	struct dentry *dentry = (struct dentry *)object->location.dentry;
	struct dentry *parent = object->name ? dentry : READ(dentry, d_parent);

	return (struct created_key){key_of((__u64)READ(parent, d_inode)),
				    hash_of(id, s, object->base, object->end), s->op.member.serial};
}

static __always_inline struct created_key path_key(__u32 id, struct scratch *s, __u32 side)
{
	return (struct created_key){.name = path_hash(id, s, side), .serial = s->op.member.serial};
}

static __always_inline void put_created(struct created_key key, bool by_session)
{
	__u8 yes = 1;

	if (by_session)
		update_map(&created, &key, &yes, BPF_ANY);
	else
		bpf_map_delete_elem(&created, &key);
}

static __always_inline bool has_created(struct created_key key)
{
	return bpf_map_lookup_elem(&created, &key);
}

/* Notes whether the session created the file that now has this name. */
STEP set_created(__u32 id, __u32 side, __u32 by_session)
{
	NEED_SCRATCH;
	struct object *object = object_of(s, side);

	put_created(s->op.stage == STAGE_AFTER ? path_key(id, s, side) : entry_key(id, s, object),
		    by_session);
	return DONE;
}

/* The subject is a file that this very open has made. */
STEP note_made(__u32 id)
{
	NEED_SCRATCH;
	struct created_key key = identity_key(s, &s->op.object[SUBJECT]);

	/* Some file systems hand an inode number out again with no new generation. */
	bpf_map_delete_elem(&files, &key.file);
	put_created(key, true);
	return s->op.stage == STAGE_AFTER ? set_created(id, SUBJECT, true) : DONE;
}

/* Whether the session created the file. A regular file is known by its inode, so a rename changes nothing. */
STEP is_own(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	struct object *object = object_of(s, side);

	if (is_regular(object))
		return has_created(identity_key(s, object));
	if (!is_as_written(s, object) && has_created(entry_key(id, s, object)))
		return true;
	return has_created(path_key(id, s, side));
}

/*
 * Whether the name is a new lock file, directly in the `.git` of a repository that the session did not make.
 * Git takes such a lock before it changes anything, so that is where a refusal leaves the repository whole.
 */
STEP locks_old_repository(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	struct object *object = object_of(s, side);
	struct dentry *dentry = (struct dentry *)object->location.dentry;
	struct dentry *folder = object->name ? dentry : READ(dentry, d_parent);

	/* Killed after the fact, git would leave its lock behind. */
	if (s->op.stage >= STAGE_AFTER || object->base < object->at + 6 ||
	    !ENDS_WITH(s, object->end, ".lock") || !ENDS_WITH(s, object->base, "/.git/"))
		return false;
	return !has_created((struct created_key){key_of((__u64)READ(folder, d_parent, d_inode)),
						 hash_of(id, s, object->base - 5, object->base - 1),
						 s->op.member.serial});
}

/* Sets the facts that depend on the file. */
STEP learn_file(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	struct object *object = object_of(s, side);
	struct file_note *note = note_on(object);

	s->op.facts &= FACT_CHILD | TAINT_FACTS;
	if (object->exists ? !object->internal && !is_own(id, side) : locks_old_repository(id, side))
		s->op.facts |= FACT_PREEXISTING;
	if (object->internal || (note && note->written))
		s->op.facts |= FACT_AGENT_WRITTEN | (object->mode & S_IXANY ? FACT_AGENT_CODE : 0);
	return DONE;
}

/* Notes that a session with these labels wrote a file. */
STEP note_written(__u64 inode, __u32 serial, __u32 taint)
{
	NEED_SETTINGS;
	struct file_key key = key_of(inode);
	struct file_note fresh = {.written = true}, *note = bpf_map_lookup_elem(&files, &key);

	if (!note) {
		update_map(&files, &key, &fresh, BPF_NOEXIST);
		note = bpf_map_lookup_elem(&files, &key);
	}
	if (note && taint) {
		note->taint = taint;
		note->tainted_by = serial;
		note->tainted_until_ns = bpf_ktime_get_ns() + config->file_taint_ns;
	}
	return DONE;
}

/* A file may be opened before the taint and written after it, as in `cat secret > copy`. */
static __always_inline void pass_taint(struct member *member, struct file *file)
{
	struct session *session = entry(&sessions, member->slot);

	if (session && session->taint && (READ(file, f_inode, i_mode) & S_IFMT) == S_IFREG)
		note_written((__u64)READ(file, f_inode), member->serial, session->taint);
}

static __always_inline void note_mapped_code(struct member *member, struct file *file)
{
	struct file_note *note = note_of((__u64)READ(file, f_inode));

	/* A JIT compiler may map a memfd too. That is harmless: the process only loses the exceptions that
	 * name it. */
	if (file && ((note && note->written) || READ(file, f_path.mnt, mnt_flags) & MNT_INTERNAL))
		member->flags |= MEMBER_DIRTY;
}

/* Remembers a persistence file, so that whoever runs it later is reported. */
STEP note_planted(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	NEED_COUNTERS;
	__u64 key;

	if (!(s->op.signals & SIGNAL_PERSISTENCE))
		return DONE;
	key = path_hash(id, s, side);
	update_map(&planted, &key, &s->op.member, BPF_ANY);
	count->planted = true;
	return DONE;
}

/* Taints the session in the hook that lets it read, so that no later operation can get ahead of the taint. */
STEP note_read(__u32 id)
{
	NEED_SCRATCH;
	NEED_SESSION;
	struct file_note *note = note_on(&s->op.object[SUBJECT]);
	struct member *member = entry(&members, s->op.pid);
	__u32 taint = s->op.signals & SIGNAL_SENSITIVE ? TAINT_FACTS : 0;

	/* A tainted session gains no taint from a file that it wrote itself. Otherwise a label that the user
	 * has lifted would come back. */
	if (note && note->tainted_until_ns > s->op.now_ns &&
	    !(session->taint && note->tainted_by == s->op.member.serial))
		taint |= note->taint;
	if (s->op.signals & SIGNAL_SPARED)
		taint = 0;
	/* Counted before the label is set: see `vouch`. */
	if (taint & FACT_USER_UNSEEN) {
		__sync_fetch_and_add(&session->secrets, 1);
		s->op.flags |= FLAG_SECRET;
	}
	if (taint)
		s->op.tainted = taint & ~__sync_fetch_and_or(&session->taint, taint);
	if (member && member->flags & MEMBER_INTERPRETER && s->op.verdict.facts & FACT_AGENT_WRITTEN &&
	    (s->op.verdict.facts & FACT_AGENT_CODE || member->flags & MEMBER_SEEKING))
		member->flags |= MEMBER_DIRTY;
	return DONE;
}

/* If a rule knows the subject by another hard link, puts that name on `side`. */
STEP find_alias(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	struct object *subject = &s->op.object[SUBJECT];
	struct stored_path *alias;

	if (!is_regular(subject))
		return false;

	struct alias_key key = {subject->key, s->op.member.serial};

	if (!(alias = bpf_map_lookup_elem(&aliases, &key)))
		return false;
	place_text(s, side, alias->text, alias->length);
	return path_hash(id, s, side) != path_hash(id, s, SUBJECT);
}
