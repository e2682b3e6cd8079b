/* SPDX-License-Identifier: GPL-2.0 */
/* bpf-lsm: what would let a session, even root's, rename the world or switch the guard off. */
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

SEC("lsm/sb_mount")
int on_mount(__u64 *ctx)
{
	if (ctx[3] & MS_REMOUNT || !(ctx[3] & (MS_BIND | MS_MOVE)))
		return 0;
	return judge_mount(READ(ARGUMENT(struct path *, 1), mnt));
}

SEC("lsm/move_mount")
int on_move_mount(__u64 *ctx)
{
	return judge_mount(READ(ARGUMENT(struct path *, 1), mnt));
}

SEC("lsm/sb_pivotroot")
int on_pivot_root(__u64 *ctx)
{
	return judge_mount(READ(ARGUMENT(struct path *, 1), mnt));
}

SEC("lsm/sb_umount")
int on_unmount(__u64 *ctx)
{
	return judge_mount(ARGUMENT(struct vfsmount *, 0));
}

/* An overlay gives the files below it new names and inodes. */
SEC("lsm/sb_kern_mount")
int on_new_mount(__u64 *ctx)
{
	if (READ(ARGUMENT(struct super_block *, 0), s_magic) != OVERLAYFS_SUPER_MAGIC)
		return 0;
	return REFUSE(GUARD_MOUNT, ACTION_WRITE, "overlay mount");
}

SEC("lsm/bpf")
int on_bpf(__u64 *ctx)
{
	return REFUSE(GUARD_SELF_PROTECTION, ACTION_WRITE, "bpf()");
}

SEC("lsm/kernel_load_data")
int on_load_data(__u64 *ctx)
{
	if ((__u32)ctx[0] == READING_FIRMWARE)
		return 0;
	return REFUSE(GUARD_SELF_PROTECTION, ACTION_WRITE, "kernel code");
}

SEC("lsm/kernel_read_file")
int on_load_file(__u64 *ctx)
{
	if ((__u32)ctx[1] == READING_FIRMWARE)
		return 0;
	return REFUSE(GUARD_SELF_PROTECTION, ACTION_WRITE, "kernel code");
}
