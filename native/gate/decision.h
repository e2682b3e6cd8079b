/* The gate's line to the kernel's decision code and to its record of who is in a session. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "shared/question.h"

/* Takes over both descriptors, in place of the earlier ones. Questions may be under way meanwhile. */
void use_program(int program, int members);
bool has_program(void);

/* Runs a `syscall` program, and returns its result or -1. */
int run_program(int program, void *context, size_t size);

/* Returns an `enum answer`, or -1. The kernel writes the question back, with what it was asked to fill. */
int ask(struct question *question);
bool refuses(int answer);

/* A question that cannot be put counts as refused. */
bool is_refused(const struct question *question);
bool is_member(pid_t tid);
bool any_members(void);
/* Steps through the members' pids, starting from NULL. */
bool next_member(const __u32 *after, __u32 *next);

/* Returns once no member is left alive. */
void kill_members(void);
