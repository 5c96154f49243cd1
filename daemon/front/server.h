// Accepts connections on the listening socket.
#pragma once

#include <uv.h>

#include "daemon/front/listener.h"

struct service;

struct server {
    struct listener listener;
    uv_poll_t poll;
    uv_timer_t pause;
};

// The listener must be open.
void server_start(struct service *service);
void server_stop(struct service *service);
