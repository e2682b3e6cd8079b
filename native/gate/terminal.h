#pragma once

/*
 * Returns in a child that is in the foreground of a new pseudo-terminal, which has taken the place of the
 * caller's terminal among the standard streams. The calling process stays behind as the terminal's keeper.
 * `channel` is the launcher's, which the keeper closes.
 */
void enter_own_terminal(int channel, int link, int keys);
