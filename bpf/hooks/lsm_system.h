/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel backends: what would let a session, even root's, rename the world or switch the guard off. */
#pragma once

#include "hooks/lsm.h"

#define MS_REMOUNT 0x20
#define MS_BIND 0x1000
#define MS_MOVE 0x2000
#define READING_FIRMWARE 1

#define REFUSE(guard, action, literal)                                                                       \
	({                                                                                                   \
		OPEN_HOOK(STAGE_BEFORE);                                                                     \
		NAME_RESOURCE(s, literal);                                                                   \
		trip_guard(id, guard, action);                                                               \
		CLOSE_HOOK;                                                                                  \
	})

/* Paths are true only while the session changes no mount of its first namespace, directly or by propagation.
 */
static __always_inline int judge_mount(struct vfsmount *onto)
{
	struct mount *mount = CONTAINER(onto, struct mount, mnt);

	OPEN_HOOK(STAGE_BEFORE);
	NAME_RESOURCE(s, "mount");
	if ((__u64)READ(mount, mnt_ns) == s->op.mounts || READ(mount, mnt_group_id))
		trip_guard(id, GUARD_MOUNT, ACTION_WRITE);
	return CLOSE_HOOK;
}

HOOK(on_mount, sb_mount)
{
	if (ctx[3] & MS_REMOUNT || !(ctx[3] & (MS_BIND | MS_MOVE)))
		return 0;
	return judge_mount(READ(ARGUMENT(struct path *, 1), mnt));
}

HOOK(on_move_mount, move_mount)
{
	return judge_mount(READ(ARGUMENT(struct path *, 1), mnt));
}

HOOK(on_pivot_root, sb_pivotroot)
{
	return judge_mount(READ(ARGUMENT(struct path *, 1), mnt));
}

HOOK(on_unmount, sb_umount)
{
	return judge_mount(ARGUMENT(struct vfsmount *, 0));
}

/* An overlay gives the files below it new names and inodes. */
HOOK(on_new_mount, sb_kern_mount)
{
	if (READ(ARGUMENT(struct super_block *, 0), s_magic) != OVERLAYFS_SUPER_MAGIC)
		return 0;
	return REFUSE(GUARD_MOUNT, ACTION_WRITE, "overlay mount");
}

HOOK(on_bpf, bpf)
{
	return REFUSE(GUARD_SELF_PROTECTION, ACTION_WRITE, "bpf()");
}

HOOK(on_load_data, kernel_load_data)
{
	if ((__u32)ctx[0] == READING_FIRMWARE)
		return 0;
	return REFUSE(GUARD_SELF_PROTECTION, ACTION_WRITE, "kernel code");
}

HOOK(on_load_file, kernel_read_file)
{
	if ((__u32)ctx[1] == READING_FIRMWARE)
		return 0;
	return REFUSE(GUARD_SELF_PROTECTION, ACTION_WRITE, "kernel code");
}
