/* SPDX-License-Identifier: GPL-2.0 */
/* Files that give a way into another process or into the kernel, whatever the rules say. */
#pragma once

#include "files/terminals.h"

#define DEVICE(major, minor) ((major) << 20 | (minor))

/* Compares a literal of up to 15 characters with a name that is padded with zeros. */
#define IS_NAMED(name, literal)                                                                              \
	({                                                                                                   \
		union {                                                                                      \
			char text[16];                                                                       \
			__u64 word[2];                                                                       \
		} known = {literal};                                                                         \
		name[0] == known.word[0] && name[1] == known.word[1];                                        \
	})

static __always_inline struct task_struct *owner_of(struct inode *inode)
{
	struct proc_inode *proc = CONTAINER(inode, struct proc_inode, vfs_inode);

	return CONTAINER(READ(proc, pid, tasks[0].first), struct task_struct, pid_links);
}

/*
 * `ps` opens the environment of every process that it lists, whether or not it was asked to show it. The
 * system's is not the user's own file, unless the user owns the whole file system, as a container's root
 * does.
 */
static __always_inline bool is_system_ps(const struct member *member, struct task_struct *task)
{
	struct dentry *program = (struct dentry *)member->executable.dentry;
	__u32 owner = READ(program, d_inode, i_uid.val);
	__u64 name[2] = {};

	bpf_probe_read_kernel_str(name, sizeof(name), READ(program, d_name.name));
	return IS_NAMED(name, "ps") && !(member->flags & MEMBER_DIRTY) &&
	       (!owner || owner != READ(task, cred, uid.val) ||
		owner == READ(program, d_sb, s_root, d_inode, i_uid.val));
}

/* The guard that opening the subject trips, if any. */
STEP guard_of_file(__u32 id, __u32 writes)
{
	NEED_SCRATCH;
	struct object *file = &s->op.object[SUBJECT];
	struct inode *inode = (struct inode *)file->inode;
	struct dentry *dentry = (struct dentry *)file->location.dentry;
	__u32 type = file->mode & S_IFMT, magic;
	__u64 name[2] = {};

	if (type == S_IFBLK)
		return GUARD_SELF_PROTECTION;
	if (type == S_IFCHR) {
		__u32 device = READ(inode, i_rdev);

		if (is_foreign_terminal(id))
			return GUARD_OTHER_PROCESS;
		/* /dev/mem, /dev/kmem and /dev/port. */
		return device == DEVICE(1, 1) || device == DEVICE(1, 2) || device == DEVICE(1, 4)
			       ? GUARD_SELF_PROTECTION
			       : GUARD_NONE;
	}
	magic = READ(inode, i_sb, s_magic);
	if (magic != PROC_SUPER_MAGIC && magic != SYSFS_MAGIC && magic != CGROUP2_SUPER_MAGIC)
		return GUARD_NONE;
	bpf_probe_read_kernel_str(name, sizeof(name), READ(dentry, d_name.name));
	if (magic == PROC_SUPER_MAGIC && (IS_NAMED(name, "environ") || IS_NAMED(name, "mem"))) {
		if (is_in_session(owner_of(inode), s->op.member.serial))
			return GUARD_NONE;
		s->op.hushed = IS_NAMED(name, "environ") &&
			       is_system_ps(&s->op.member, (struct task_struct *)s->op.task);
		return GUARD_OTHER_PROCESS;
	}
	if (IS_NAMED(name, "kcore"))
		return GUARD_SELF_PROTECTION;
	if (writes &&
	    (IS_NAMED(name, "core_pattern") || IS_NAMED(name, "modprobe") || IS_NAMED(name, "hotplug") ||
	     IS_NAMED(name, "uevent_helper") || IS_NAMED(name, "sysrq-trigger") ||
	     IS_NAMED(name, "cgroup.kill") || IS_NAMED(name, "cgroup.freeze")))
		return GUARD_SELF_PROTECTION;
	return GUARD_NONE;
}
