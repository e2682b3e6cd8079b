/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/*
 * Every system call that the hooks or the gate look at: its number on x86-64, its number on i386, and a
 * letter for each argument. d is a descriptor and p a path below it, D and P are a second such pair, f is
 * flags, a is argv, and v is a pid or uid to report. Where i386 has two calls, the plain name is the newer.
 */
#pragma once

#define ABSENT (-1)

#define SYSCALL_open 2, 5, "pf"
#define SYSCALL_creat 85, 8, "p"
#define SYSCALL_openat 257, 295, "dpf"
#define SYSCALL_openat2 437, 437, "dpf"
#define SYSCALL_open_by_handle_at 304, 342, "--f"
#define SYSCALL_execve 59, 11, "pa"
#define SYSCALL_execveat 322, 358, "dpa-f"

#define SYSCALL_truncate 76, 92, "p"
#define SYSCALL_truncate64 ABSENT, 193, "p"
#define SYSCALL_mknod 133, 14, "p"
#define SYSCALL_mknodat 259, 297, "dp"
#define SYSCALL_mkdir 83, 39, "p"
#define SYSCALL_mkdirat 258, 296, "dp"
#define SYSCALL_symlink 88, 83, "-p"
#define SYSCALL_symlinkat 266, 304, "-dp"
#define SYSCALL_link 86, 9, "pP"
#define SYSCALL_linkat 265, 303, "dpDPf"
#define SYSCALL_rename 82, 38, "pP"
#define SYSCALL_renameat 264, 302, "dpDP"
#define SYSCALL_renameat2 316, 353, "dpDPf"
#define SYSCALL_unlink 87, 10, "p"
#define SYSCALL_unlinkat 263, 301, "dp"
#define SYSCALL_rmdir 84, 40, "p"

#define SYSCALL_chmod 90, 15, "p"
#define SYSCALL_fchmod 91, 94, "d"
#define SYSCALL_fchmodat 268, 306, "dp"
#define SYSCALL_fchmodat2 452, 452, "dp-f"
#define SYSCALL_chown 92, 212, "p"
#define SYSCALL_lchown 94, 198, "p"
#define SYSCALL_fchown 93, 207, "d"
#define SYSCALL_fchownat 260, 298, "dp--f"
#define SYSCALL_chown16 ABSENT, 182, "p"
#define SYSCALL_lchown16 ABSENT, 16, "p"
#define SYSCALL_fchown16 ABSENT, 95, "d"

#define SYSCALL_read 0, 3, "d"
#define SYSCALL_readv 19, 145, "d"
#define SYSCALL_write 1, 4, "d"
#define SYSCALL_writev 20, 146, "d"
#define SYSCALL_pwrite64 18, 181, "d"
#define SYSCALL_pwritev 296, 334, "d"
#define SYSCALL_pwritev2 328, 379, "d"
#define SYSCALL_sendfile 40, 187, "d"
#define SYSCALL_sendfile64 ABSENT, 239, "d"
#define SYSCALL_splice 275, 313, "--d"
#define SYSCALL_copy_file_range 326, 377, "--d"
#define SYSCALL_ftruncate 77, 93, "d"
#define SYSCALL_ftruncate64 ABSENT, 194, "d"
#define SYSCALL_fallocate 285, 324, "d"
#define SYSCALL_ioctl 16, 54, "df"
#define SYSCALL_mmap 9, 192, "--f-d"

#define SYSCALL_socket 41, 359, ""
#define SYSCALL_bind 49, 361, "d"
#define SYSCALL_connect 42, 362, "d"
#define SYSCALL_sendto 44, 369, "d"
#define SYSCALL_sendmsg 46, 370, "d"
#define SYSCALL_sendmmsg 307, 345, "d"
#define SYSCALL_recvfrom 45, 371, "d"
#define SYSCALL_recvmsg 47, 372, "d"
#define SYSCALL_socketcall ABSENT, 102, ""

#define SYSCALL_kill 62, 37, "vf"
#define SYSCALL_setuid 105, 213, "v"
#define SYSCALL_setreuid 113, 203, "-v"
#define SYSCALL_setresuid 117, 208, "-v"
#define SYSCALL_ptrace 101, 26, "fv"
#define SYSCALL_process_vm_readv 310, 347, ""
#define SYSCALL_process_vm_writev 311, 348, ""
#define SYSCALL_pidfd_getfd 438, 438, ""
#define SYSCALL_wait4 61, 114, ""
#define SYSCALL_waitid 247, 284, ""
#define SYSCALL_sigreturn ABSENT, 119, ""
#define SYSCALL_rt_sigreturn 15, 173, ""
#define SYSCALL_seccomp 317, 354, ""
#define SYSCALL_io_uring_setup 425, 425, ""

#define SYSCALL_mount 165, 21, ""
#define SYSCALL_open_tree 428, 428, ""
#define SYSCALL_open_tree_attr 467, 467, ""
#define SYSCALL_move_mount 429, 429, ""
#define SYSCALL_fsopen 430, 430, ""

/* The columns of a row, by the call's name. */
#define NR_64(name) COLUMN(COLUMN_64, SYSCALL_##name)
#define NR_32(name) COLUMN(COLUMN_32, SYSCALL_##name)
#define ARGUMENTS(name) COLUMN(COLUMN_ARGUMENTS, SYSCALL_##name)

#define COLUMN(pick, ...) pick(__VA_ARGS__)
#define COLUMN_64(x64, i386, arguments) x64
#define COLUMN_32(x64, i386, arguments) i386
#define COLUMN_ARGUMENTS(x64, i386, arguments) arguments
