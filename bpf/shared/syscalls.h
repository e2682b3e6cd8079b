/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/*
 * Every system call that the hooks or the gate look at: its numbers on x86-64, i386, arm64 and 32-bit Arm,
 * and a letter for each argument. d is a descriptor and p a path below it, D and P are a second such pair, f
 * is flags, a is argv, and v is a pid or uid to report. Where a 32-bit ABI has two calls, the plain name is
 * the newer.
 */
#pragma once

#define ABSENT (-1)

#define SYSCALL_open 2, 5, ABSENT, 5, "pf"
#define SYSCALL_creat 85, 8, ABSENT, 8, "p"
#define SYSCALL_openat 257, 295, 56, 322, "dpf"
#define SYSCALL_openat2 437, 437, 437, 437, "dpf"
#define SYSCALL_open_by_handle_at 304, 342, 265, 371, "--f"
#define SYSCALL_execve 59, 11, 221, 11, "pa"
#define SYSCALL_execveat 322, 358, 281, 387, "dpa-f"

#define SYSCALL_truncate 76, 92, 45, 92, "p"
#define SYSCALL_truncate64 ABSENT, 193, ABSENT, 193, "p"
#define SYSCALL_mknod 133, 14, ABSENT, 14, "p"
#define SYSCALL_mknodat 259, 297, 33, 324, "dp"
#define SYSCALL_mkdir 83, 39, ABSENT, 39, "p"
#define SYSCALL_mkdirat 258, 296, 34, 323, "dp"
#define SYSCALL_symlink 88, 83, ABSENT, 83, "-p"
#define SYSCALL_symlinkat 266, 304, 36, 331, "-dp"
#define SYSCALL_link 86, 9, ABSENT, 9, "pP"
#define SYSCALL_linkat 265, 303, 37, 330, "dpDPf"
#define SYSCALL_rename 82, 38, ABSENT, 38, "pP"
#define SYSCALL_renameat 264, 302, 38, 329, "dpDP"
#define SYSCALL_renameat2 316, 353, 276, 382, "dpDPf"
#define SYSCALL_unlink 87, 10, ABSENT, 10, "p"
#define SYSCALL_unlinkat 263, 301, 35, 328, "dp"
#define SYSCALL_rmdir 84, 40, ABSENT, 40, "p"

#define SYSCALL_chmod 90, 15, ABSENT, 15, "p"
#define SYSCALL_fchmod 91, 94, 52, 94, "d"
#define SYSCALL_fchmodat 268, 306, 53, 333, "dp"
#define SYSCALL_fchmodat2 452, 452, 452, 452, "dp-f"
#define SYSCALL_chown 92, 212, ABSENT, 212, "p"
#define SYSCALL_lchown 94, 198, ABSENT, 198, "p"
#define SYSCALL_fchown 93, 207, 55, 207, "d"
#define SYSCALL_fchownat 260, 298, 54, 325, "dp--f"
#define SYSCALL_chown16 ABSENT, 182, ABSENT, 182, "p"
#define SYSCALL_lchown16 ABSENT, 16, ABSENT, 16, "p"
#define SYSCALL_fchown16 ABSENT, 95, ABSENT, 95, "d"

#define SYSCALL_read 0, 3, 63, 3, "d"
#define SYSCALL_readv 19, 145, 65, 145, "d"
#define SYSCALL_pread64 17, 180, 67, 180, "d"
#define SYSCALL_preadv 295, 333, 69, 361, "d"
#define SYSCALL_preadv2 327, 378, 286, 392, "d"
#define SYSCALL_write 1, 4, 64, 4, "d"
#define SYSCALL_writev 20, 146, 66, 146, "d"
#define SYSCALL_pwrite64 18, 181, 68, 181, "d"
#define SYSCALL_pwritev 296, 334, 70, 362, "d"
#define SYSCALL_pwritev2 328, 379, 287, 393, "d"
#define SYSCALL_sendfile 40, 187, 71, 187, "d"
#define SYSCALL_sendfile64 ABSENT, 239, ABSENT, 239, "d"
#define SYSCALL_splice 275, 313, 76, 340, "--d"
#define SYSCALL_copy_file_range 326, 377, 285, 391, "--d"
#define SYSCALL_ftruncate 77, 93, 46, 93, "d"
#define SYSCALL_ftruncate64 ABSENT, 194, ABSENT, 194, "d"
#define SYSCALL_fallocate 285, 324, 47, 352, "d"
#define SYSCALL_ioctl 16, 54, 29, 54, "df"
#define SYSCALL_mmap 9, 192, 222, 192, "--f-d"

#define SYSCALL_socket 41, 359, 198, 281, ""
#define SYSCALL_bind 49, 361, 200, 282, "d"
#define SYSCALL_connect 42, 362, 203, 283, "d"
#define SYSCALL_sendto 44, 369, 206, 290, "d"
#define SYSCALL_sendmsg 46, 370, 211, 296, "d"
#define SYSCALL_sendmmsg 307, 345, 269, 374, "d"
#define SYSCALL_recvfrom 45, 371, 207, 292, "d"
#define SYSCALL_recvmsg 47, 372, 212, 297, "d"
#define SYSCALL_socketcall ABSENT, 102, ABSENT, ABSENT, ""

#define SYSCALL_kill 62, 37, 129, 37, "vf"
#define SYSCALL_rt_sigqueueinfo 129, 178, 138, 178, "vf"
#define SYSCALL_pidfd_send_signal 424, 424, 424, 424, "df"
#define SYSCALL_setuid 105, 213, 146, 213, "v"
#define SYSCALL_setreuid 113, 203, 145, 203, "-v"
#define SYSCALL_setresuid 117, 208, 147, 208, "-v"
#define SYSCALL_ptrace 101, 26, 117, 26, "fv"
#define SYSCALL_process_vm_readv 310, 347, 270, 376, ""
#define SYSCALL_process_vm_writev 311, 348, 271, 377, ""
#define SYSCALL_pidfd_getfd 438, 438, 438, 438, ""
#define SYSCALL_wait4 61, 114, 260, 114, ""
#define SYSCALL_waitid 247, 284, 95, 280, ""
#define SYSCALL_sigreturn ABSENT, 119, ABSENT, 119, ""
#define SYSCALL_rt_sigreturn 15, 173, 139, 173, ""
#define SYSCALL_seccomp 317, 354, 277, 383, ""
#define SYSCALL_io_uring_setup 425, 425, 425, 425, ""

#define SYSCALL_mount 165, 21, 40, 21, ""
#define SYSCALL_open_tree 428, 428, 428, 428, ""
#define SYSCALL_open_tree_attr 467, 467, 467, 467, ""
#define SYSCALL_move_mount 429, 429, 429, 429, ""
#define SYSCALL_fsopen 430, 430, 430, 430, ""

/* The columns of a row, by the call's name. */
#define NR_64(name) COLUMN(COLUMN_64, SYSCALL_##name)
#define NR_32(name) COLUMN(COLUMN_32, SYSCALL_##name)
#define ARGUMENTS(name) COLUMN(COLUMN_ARGUMENTS, SYSCALL_##name)

/* Whether `number` is that call's. A thread that is in no call has the number ABSENT too. */
#define IS_CALL(number, compat, name)                                                                        \
	((int)(number) != ABSENT && (int)(number) == ((compat) ? NR_32(name) : NR_64(name)))

#define COLUMN(pick, ...) pick(__VA_ARGS__)
#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define COLUMN_64(x64, i386, arm64, arm, arguments) arm64
#define COLUMN_32(x64, i386, arm64, arm, arguments) arm
#else
#define COLUMN_64(x64, i386, arm64, arm, arguments) x64
#define COLUMN_32(x64, i386, arm64, arm, arguments) i386
#endif
#define COLUMN_ARGUMENTS(x64, i386, arm64, arm, arguments) arguments

/*
 * x86-64 has a third ABI, x32, with 64-bit registers and 32-bit pointers. Its calls have the 64-bit numbers
 * with this bit set, but for those paired here with numbers of their own. No call on Arm has the bit.
 */
#define X32_BIT 0x40000000
/* clang-format off */
#define X32_CALLS(EACH) \
	EACH(13, 512) EACH(15, 513) EACH(16, 514) EACH(19, 515) EACH(20, 516) EACH(45, 517) \
	EACH(46, 518) EACH(47, 519) EACH(59, 520) EACH(101, 521) EACH(127, 522) EACH(128, 523) \
	EACH(129, 524) EACH(131, 525) EACH(222, 526) EACH(244, 527) EACH(246, 528) EACH(247, 529) \
	EACH(273, 530) EACH(274, 531) EACH(278, 532) EACH(279, 533) EACH(295, 534) EACH(296, 535) \
	EACH(297, 536) EACH(299, 537) EACH(307, 538) EACH(310, 539) EACH(311, 540) EACH(54, 541) \
	EACH(55, 542) EACH(206, 543) EACH(209, 544) EACH(322, 545) EACH(327, 546) EACH(328, 547)
/* clang-format on */

/* The 64-bit number of an x32 call. Any other number stays as it is. */
static inline __attribute__((always_inline)) int without_x32(int number)
{
	if (number < X32_BIT)
		return number;
#define TO_64(native, own)                                                                                   \
	if (number == (X32_BIT | own))                                                                       \
		return native;
	X32_CALLS(TO_64)
	return number & ~X32_BIT;
}

static inline int as_x32(int number)
{
#define TO_X32(native, own)                                                                                  \
	if (number == native)                                                                                \
		return X32_BIT | own;
	X32_CALLS(TO_X32)
	return X32_BIT | number;
}
