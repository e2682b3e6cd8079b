/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a file that is being opened holds secrets. */
#pragma once

#include "files/provenance.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

/* The time of the last write has had three names. */
struct inode___sized {
	long long i_size;
	struct timespec64 i_mtime;
	struct timespec64 __i_mtime;
	__s64 i_mtime_sec;
	__u32 i_mtime_nsec;
};

#pragma clang attribute pop

/* By process: the mark for its next new file, if the last secret file that it opened may be copied there. */
MAP(copying, LRU_HASH, __u32, struct file_mark, 1024);
/* Files that an agent reads for itself, such as its login. What it finds there is not scanned. */
MAP(own_files, LRU_HASH, struct alias_key, __u8, 32768);

static __always_inline __u64 size_of(__u64 inode)
{
	return READ((struct inode___sized *)inode, i_size);
}

/* Changes whenever the file is written. */
static __always_inline __u64 stamp_of(__u64 address)
{
	struct inode___sized *inode = (struct inode___sized *)address;
	__u64 ns;

	if (bpf_core_field_exists(inode->i_mtime_sec))
		ns = READ(inode, i_mtime_sec) * SECOND_NS + READ(inode, i_mtime_nsec);
	else if (bpf_core_field_exists(inode->__i_mtime))
		ns = READ(inode, __i_mtime.tv_sec) * SECOND_NS + READ(inode, __i_mtime.tv_nsec);
	else
		ns = READ(inode, i_mtime.tv_sec) * SECOND_NS + READ(inode, i_mtime.tv_nsec);
	return ns ^ size_of(address) << 32;
}

/* Puts the subject's content in the operation's `number`. */
STEP learn_content(__u32 id)
{
	NEED_SCRATCH;
	struct object *file = &s->op.object[SUBJECT];
	struct alias_key key = {file->key, s->op.member.serial};
	struct file_mark *mark = is_regular(file) ? bpf_map_lookup_elem(&file_marks, &key) : NULL;
	struct file_note *note;

	s->op.number = (file->mode & S_IFMT) == S_IFDIR ? CONTENT_PUBLIC : CONTENT_UNKNOWN;
	if (!mark || (mark->is_copy && mark->stamp != size_of(file->inode)))
		return DONE;
	s->op.number = mark->content | mark->keys * CONTENT_KEYS | CONTENT_MARKED;
	if (mark->is_copy || mark->stamp == stamp_of(file->inode))
		return DONE;
	s->op.number |= CONTENT_UNREAD;
	/* A session that adds a setting may look at the result at once. Anyone else may have added a secret.
	 */
	if (mark->content == CONTENT_PUBLIC && !((note = note_on(file)) && note->written))
		s->op.number &= ~CONTENT_MASK;
	return DONE;
}

/* A file counts as a copy while it has the size of its original. */
STEP mark_copy(__u64 inode, __u32 serial, __u32 pid)
{
	struct alias_key key = {key_of(inode), serial};
	struct file_mark *mark = entry(&copying, pid), *known = bpf_map_lookup_elem(&file_marks, &key);

	if (mark && !(known && !known->is_copy && known->content == CONTENT_SECRET))
		update_map(&file_marks, &key, mark, BPF_ANY);
	return DONE;
}

/* The copy is the process's standard output, or else the next file that it opens for writing. */
STEP expect_copy(__u32 id)
{
	NEED_SCRATCH;
	struct file_mark mark = {size_of(s->op.object[SUBJECT].inode), s->op.number / CONTENT_KEYS,
				 CONTENT_SECRET, true};
	struct inode *output = READ(file_of((struct task_struct *)s->op.task, 1), f_inode);

	if (!mark.stamp || update_map(&copying, &s->op.pid, &mark, BPF_ANY))
		return DONE;
	if ((READ(output, i_mode) & S_IFMT) == S_IFREG)
		mark_copy((__u64)output, s->op.member.serial, s->op.pid);
	return DONE;
}

STEP note_own_file(__u32 id)
{
	NEED_SCRATCH;
	struct alias_key key = {s->op.object[SUBJECT].key, s->op.member.serial};
	__u8 yes = true;

	return update_map(&own_files, &key, &yes, BPF_NOEXIST);
}

/* Follows an open of a regular file that has gone ahead. */
STEP follow_content(__u32 id)
{
	NEED_SCRATCH;
	bool reads = (s->op.value & O_ACCMODE) != O_WRONLY, is_child = s->op.member.flags & MEMBER_CHILD;
	bool is_secret = (s->op.number & CONTENT_MASK) == CONTENT_SECRET;
	struct member *member;

	if (s->op.value & O_ACCMODE && entry(&copying, s->op.pid)) {
		mark_copy(s->op.object[SUBJECT].inode, s->op.member.serial, s->op.pid);
		bpf_map_delete_elem(&copying, &s->op.pid);
	}
	if (!reads)
		return DONE;
	if (!is_child && (s->op.signals & SIGNAL_SPARED || (is_secret && !refuses(s->op.verdict.effect))))
		note_own_file(id);
	if (is_child && is_secret)
		expect_copy(id);
	if (is_child && s->op.number & CONTENT_UNREAD && (member = entry(&members, s->op.pid)))
		member->flags |= MEMBER_AWAITS_DAEMON;
	return DONE;
}

/* Once the rules are matched: a sensitive file that the daemon has never looked at is unread too. */
STEP note_unread(__u32 id)
{
	NEED_SCRATCH;

	if (!(s->op.signals & SIGNAL_SENSITIVE) || s->op.number & CONTENT_MARKED)
		return DONE;
	if (is_regular(&s->op.object[SUBJECT]) && entry(&value_filters, s->op.member.serial))
		s->op.number |= CONTENT_UNREAD;
	return DONE;
}
