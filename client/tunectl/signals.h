// Holds back Ctrl-C and its like, while a command has something to clean up.
#pragma once

#include <signal.h>

// Blocks the signals that ask for an end, and returns a descriptor to poll for them, or -1.
int hold_signals(sigset_t *before);
// A signal that has come stays held, and ends the program once main() has cleaned up.
void release_signals(int fd, const sigset_t *before);
