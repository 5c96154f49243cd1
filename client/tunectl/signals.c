#include "client/tunectl/signals.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "core/alloc.h"

int hold_signals(sigset_t *before) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t held;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaddset(&held, endings[i]);
    }
    int fd = signalfd(-1, &held, SFD_CLOEXEC);
    sigprocmask(SIG_BLOCK, fd < 0 ? NULL : &held, before);
    return fd;
}

void release_signals(int fd, const sigset_t *before) {
    if (fd < 0)
        return;
    if (poll(&(struct pollfd){fd, POLLIN}, 1, 0) == 0)
        sigprocmask(SIG_SETMASK, before, NULL);
    close(fd);
}
