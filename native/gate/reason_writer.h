#pragma once

/*
 * Tells refused commands why, until standard input ends. A byte 1 there attaches the program that stops them,
 * and 0 detaches it. Descriptors 3 to 5 are that program, its ring and the reasons. Prints the reason
 * writer's pid.
 */
_Noreturn void tell(void);
