/* Writing a line to the standard error of a session's process. */
#pragma once

#include <linux/types.h>
#include <sys/types.h>

/* Returns a copy of the descriptor, or -1. */
int take_stderr(pid_t pid);

/*
 * Writes to a pipe, a terminal, a stream socket or Claude Code's task output, if it has that inode. The text
 * is dropped if there is no room for it.
 */
void write_note(int stream, pid_t pid, __u64 inode, const char *text);
