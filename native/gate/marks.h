/* The fanotify marks: on inodes only, each kept for as long as some session wants it. */
#pragma once

#include <linux/types.h>
#include <stddef.h>
#include <stdio.h>

/* Returns the group, or -1 if this kernel has none to give; marking then fails with the reason. */
int init_marks(void);

/*
 * Makes `paths` the session's marks, with no gap for those that it had already. What is missing, or neither a
 * file nor a directory, is skipped. A file that later takes the place of a marked one is marked a moment
 * after. Returns 0, or the first errno with its path in `failed`; the rest is marked.
 */
int replace_marks(__u64 serial, char *const *paths, size_t count, const char **failed);

/* Lets deleted files give their space back. The kernel keeps each one's mark while anything has it open. */
void release_deleted(void);

/* Prints " <serial>" for each session that has marks. */
void print_marks(FILE *out);
