/* The kernel's ring of refusals, which has one reader at a time. */
#pragma once

#include <stdbool.h>

#include "shared/reason.h"

void open_refusals(int ring);

/* Copies the oldest refusal and leaves it in the ring, so that it outlives a reader that dies. */
bool peek_refusal(struct reason_request *out, unsigned long *place);
void drop_refusal(unsigned long place);
