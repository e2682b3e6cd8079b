#pragma once

#include <stdbool.h>

/*
 * Sets no_new_privs and puts this process under the filter. Returns the listener, or -1 with errno set.
 *
 * With `restarts`, the return from a signal handler is stopped too. A gate of an earlier version would fail
 * that call, and so crash the program.
 */
int install_filter(bool restarts);
