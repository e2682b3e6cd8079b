/* Gives a killed command an exit status. bpf/processes/exit_status.h says why, and how it came to be stopped.
 */
#pragma once

#include <sys/types.h>

/* Once it is continued, the command exits with 126. If that cannot be arranged, its pending signal kills it.
 */
void make_exit(pid_t pid);
