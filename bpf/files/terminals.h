/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Terminals that are not the session's. Whoever has one open can read its keys and paint over what it shows,
 * a question about an approval included.
 */
#pragma once

#include "files/provenance.h"

#define DEVPTS_SUPER_MAGIC 0x1cd1
#define CONSOLE_MAJOR 4
#define CONSOLE_MINORS 64

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct tty_driver___own {
	int major;
	int minor_start;
};

struct tty_struct___own {
	struct tty_driver___own *driver;
	int index;
	struct {
		struct pid *session;
	} ctrl;
};

struct signal_struct___own {
	struct tty_struct___own *tty;
};

struct dentry___own {
	void *d_fsdata;
};

#pragma clang attribute pop

static __always_inline bool is_in_session(struct task_struct *task, __u32 serial)
{
	struct member *member = entry(&members, pid_of(task));

	return member && member->serial == serial;
}

/* Whether the task's controlling terminal is `pseudo` or, if that is 0, the virtual console `minor`. */
STEP is_controlled_by(__u64 task, __u64 pseudo, __u32 minor)
{
	struct tty_struct___own *tty =
		READ((struct signal_struct___own *)READ((struct task_struct *)task, signal), tty);

	if (pseudo)
		return (__u64)tty == pseudo;
	return READ(tty, driver, major) == CONSOLE_MAJOR &&
	       READ(tty, driver, minor_start) + READ(tty, index) == minor;
}

/* Opening `/dev/stderr` gives a process nothing that it lacks. */
STEP is_standard_stream(__u64 task, __u64 inode, __u32 fd)
{
	return (__u64)READ(file_of((struct task_struct *)task, fd), f_inode) == inode;
}

/*
 * Whether the subject, a character device, is a virtual console or a pseudo-terminal that a process outside
 * the session controls. The terminal that the session was started on is its own.
 */
STEP is_foreign_terminal(__u32 id)
{
	NEED_SCRATCH;
	NEED_SESSION;
	struct object *file = &s->op.object[SUBJECT];
	struct inode *inode = (struct inode *)file->inode;
	__u32 device = READ(inode, i_rdev), minor = device & 0xfffff;
	struct tty_struct___own *pseudo = NULL;

	if (READ(inode, i_sb, s_magic) == DEVPTS_SUPER_MAGIC) {
		pseudo = READ((struct dentry___own *)file->location.dentry, d_fsdata);
		void *leader = READ(pseudo, ctrl.session, tasks[0].first);

		if (!leader ||
		    is_in_session(CONTAINER(leader, struct task_struct, pid_links), s->op.member.serial))
			return false;
	} else if (device >> 20 != CONSOLE_MAJOR || minor >= CONSOLE_MINORS) {
		return false;
	}

	__u64 *root = entry(&threads, session->identity.root_pid);

	return !is_controlled_by(s->op.task, (__u64)pseudo, minor) &&
	       !(root && is_controlled_by(*root, (__u64)pseudo, minor)) &&
	       !REPEAT(3, is_standard_stream(s->op.task, file->inode, turn));
}
