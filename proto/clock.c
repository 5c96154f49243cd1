#include "proto/clock.h"

#include <limits.h>
#include <time.h>

double clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int clock_poll_timeout(double deadline) {
    if (deadline == NO_DEADLINE)
        return -1;
    double left = ceil((deadline - clock_now()) * 1e3);
    return left <= 0 ? 0 : left >= INT_MAX ? INT_MAX : (int)left;
}
