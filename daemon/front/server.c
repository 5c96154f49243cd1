#include "daemon/front/server.h"

#include <errno.h>
#include <string.h>

#include "daemon/front/connection.h"
#include "daemon/front/service.h"

#define PAUSE_MS 250

static void on_readable(uv_poll_t *poll, int status, int events);

static void on_pause_over(uv_timer_t *timer) {
    struct service *service = timer->data;
    uv_poll_start(&service->server.poll, UV_READABLE, on_readable);
}

// One connection in each turn of the loop: asking for a second would mostly be a wasted call.
static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)status;
    (void)events;
    struct service *service = poll->data;
    int socket = accept4(service->server.listener.fd, NULL, NULL, SOCK_CLOEXEC);
    if (socket >= 0) {
        connection_start(service, socket);
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        // Clients wait in the backlog until descriptors or memory are free again.
        log_line(&service->log, "cannot accept a connection: %s", strerror(errno));
        uv_poll_stop(poll);
        uv_timer_start(&service->server.pause, on_pause_over, PAUSE_MS, 0);
    }
}

void server_start(struct service *service) {
    struct server *server = &service->server;
    uv_poll_init(service->loop, &server->poll, server->listener.fd);
    uv_timer_init(service->loop, &server->pause);
    server->poll.data = server->pause.data = service;
    uv_poll_start(&server->poll, UV_READABLE, on_readable);
}

void server_stop(struct service *service) {
    struct server *server = &service->server;
    uv_close((uv_handle_t *)&server->poll, NULL);
    uv_close((uv_handle_t *)&server->pause, NULL);
    listener_close(&server->listener);
}
