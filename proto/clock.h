// Monotonic time in seconds. A deadline is such a time, or NO_DEADLINE.
#pragma once

#include <math.h>

#define NO_DEADLINE ((double)INFINITY)

double clock_now(void);
// What poll() takes: the milliseconds left, rounded up, or -1 for NO_DEADLINE.
int clock_poll_timeout(double deadline);
