#include "core/build/outbox.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/alloc.h"

bool outbox_open(struct outbox *outbox, struct error *error) {
    *outbox = (struct outbox){.fd = epoll_create1(EPOLL_CLOEXEC),
                              .signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (outbox->fd < 0 || outbox->signal < 0) {
        error_set(error, ERROR_FAILED, "cannot start to compile: %s", strerror(errno));
        outbox_close(outbox);
        return false;
    }
    outbox_watch(outbox, outbox->signal);
    return true;
}

void outbox_watch(struct outbox *outbox, int fd) {
    epoll_ctl(outbox->fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

void outbox_unwatch(struct outbox *outbox, int fd) {
    epoll_ctl(outbox->fd, EPOLL_CTL_DEL, fd, NULL);
}

void outbox_put(struct outbox *outbox, struct build build) {
    if (!outbox->count)
        eventfd_write(outbox->signal, 1);
    outbox->builds = must_grow(outbox->builds, outbox->count, sizeof build);
    outbox->builds[outbox->count++] = build;
}

bool outbox_take(struct outbox *outbox, struct build *build) {
    if (!outbox->count)
        return false;
    *build = outbox->builds[outbox->first++];
    if (outbox->first == outbox->count) {
        eventfd_t ignored;
        eventfd_read(outbox->signal, &ignored);
        outbox->first = outbox->count = 0;
    }
    return true;
}

void outbox_close(struct outbox *outbox) {
    for (struct build build; outbox_take(outbox, &build);)
        build_clear(&build);
    free(outbox->builds);
    if (outbox->fd >= 0)
        close(outbox->fd);
    if (outbox->signal >= 0)
        close(outbox->signal);
}

void builder_wait(struct builder *builder, struct build *build) {
    while (!builder->collect(builder, build))
        poll(&(struct pollfd){.fd = builder->fd, .events = POLLIN}, 1, -1);
}
