#pragma once

#include <stdatomic.h>

#include "caller.h"

/*
 * Waits while a person is asked about the call that has just been refused, if it is one to hold. Returns
 * whether to judge it again. `held` counts the waiting calls of one listener.
 */
bool await_approval(struct caller *caller, atomic_int *held);
