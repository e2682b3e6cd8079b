#pragma once

#include "caller.h"

/* The gate's id for the member's thread that the caller's pid namespace numbers `id`, or 0 if there is none.
 */
pid_t member_known_as(const struct caller *caller, pid_t id);
