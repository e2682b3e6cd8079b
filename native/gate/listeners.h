/* The seccomp listeners, each served by threads of its own, so that a slow path holds up one session only. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>

void init_listeners(void);

/* Takes over `fd` and returns 0, or closes it and returns an errno. */
int add_listener(__u64 serial, int fd);
void release_listeners(__u64 serial);
void hand_over_listeners(__u64 from, __u64 to);

/* Call every tick. Adds a thread where all are stuck, and ends listeners with no callers. False if none is
 * left. */
bool tend_listeners(void);

/* Prints " <serial>:<descriptor>L" for each. */
void print_listeners(FILE *out);
