#pragma once

enum {
	EXIT_SETUP = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127
};

/*
 * Writes "<pid> <listener or -1>\n" to the channel, waits for one byte from it, and becomes the command.
 * Exits with 127 if there is no such command, 126 if it cannot be run, and 125 for any earlier failure.
 */
_Noreturn void launch(int argc, char **argv);
