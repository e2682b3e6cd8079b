/*
 * The kernel hands out each filtered call once. So calls are received into memory that the daemon shares,
 * where the next gate finds those that this one died without answering.
 */
#pragma once

#include <linux/seccomp.h>

/* Returns the shared memory's descriptor. Call before any listener is served. */
int init_taken_calls(void);

/* As SECCOMP_IOCTL_NOTIF_RECV, but an adopted call comes first. It is kept until the thread receives another.
 */
int receive_call(int listener, struct seccomp_notif *out);

/* Adopts the calls in an earlier gate's memory that still wait on `listener`. */
void adopt_calls(int memory, int listener);
