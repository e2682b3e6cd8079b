/* Behind the filter, a setuid program gains no privileges. Its own message does not say who took them. */
#pragma once

#include "caller.h"

/* Call before an exec of `file` goes on. If it is sudo or the like, tells the caller why it will fail. */
void explain_privileges(const struct caller *caller, int file, const char *invoked);
