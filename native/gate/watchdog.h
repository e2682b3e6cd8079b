/* A mark holds up every opener on the host, so a second process frees them from a gate that has stopped
 * answering. */
#pragma once

#include <sys/types.h>

enum {
	TICK_MS = 100
};

/* Call before any thread starts. `group` is the fanotify group, or -1. Returns the watchdog's pid. */
pid_t start_watchdog(int group);

/* Must be called at least once a tick. */
void feed_watchdog(void);

/* A stalled gate is not killed if it has had a listener and no daemon lives: its sessions would be
 * lost. */
void note_listener(void);
void note_daemon(pid_t pid);
