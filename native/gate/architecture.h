/* What the gate must know of the processor. The calls' numbers are in shared/syscalls.h. */
#pragma once

#include <linux/audit.h>
#include <stdbool.h>
#include <stddef.h>

/*
 * The registers that a return from a signal handler restores: how far above the stack pointer they begin,
 * and the indexes of some. See the kernel's sigcontext.h.
 */
struct frame {
	size_t start, sp, ip, result, flags;
};

#if defined(__x86_64__)

#define AUDIT_ARCH_64 AUDIT_ARCH_X86_64
#define AUDIT_ARCH_32 AUDIT_ARCH_I386
/* exit_group(126): mov $126, %edi; mov $231, %eax; syscall. */
#define EXIT_126_CODE "\xbf\x7e\0\0\0\xb8\xe7\0\0\0\x0f\x05"

static inline struct frame frame_of(bool narrow, bool x32, bool has_siginfo)
{
	if (!narrow)
		return (struct frame){.start = x32 ? 24 : 40, .sp = 15, .ip = 16, .result = 13, .flags = 17};
	return (struct frame){.start = has_siginfo ? 160 : 0, .sp = 7, .ip = 14, .result = 11, .flags = 16};
}

/* Of both `syscall` and `int $0x80`. */
static inline size_t call_instruction_size(bool narrow, __u64 flags)
{
	return 2;
}

#elif defined(__aarch64__)

#define AUDIT_ARCH_64 AUDIT_ARCH_AARCH64
#define AUDIT_ARCH_32 AUDIT_ARCH_ARM
/* exit_group(126): mov x0, #126; mov x8, #94; svc #0. */
#define EXIT_126_CODE "\xc0\x0f\x80\xd2\xc8\x0b\x80\xd2\x01\0\0\xd4"
#define THUMB_FLAG 0x20

static inline struct frame frame_of(bool narrow, bool x32, bool has_siginfo)
{
	if (!narrow)
		return (struct frame){.start = 312, .sp = 31, .ip = 32, .result = 0, .flags = 33};
	return (struct frame){.start = has_siginfo ? 160 : 32, .sp = 13, .ip = 15, .result = 0, .flags = 16};
}

/* Of `svc`. */
static inline size_t call_instruction_size(bool narrow, __u64 flags)
{
	return narrow && flags & THUMB_FLAG ? 2 : 4;
}

#else
#error "AgentKnox builds for x86-64 and arm64 only"
#endif
