// The whole front process: what its parts share, and their start and stop. Everything here belongs
// to the loop's thread.
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "core/sandbox/sandbox.h"
#include "daemon/front/config.h"
#include "daemon/front/dispatch.h"
#include "daemon/front/inventory.h"
#include "daemon/front/job.h"
#include "daemon/front/log.h"
#include "daemon/front/metrics.h"
#include "daemon/front/scheduler.h"
#include "daemon/front/server.h"
#include "daemon/front/supervisor.h"
#include "daemon/front/user.h"
#include "daemon/store/store.h"

struct service {
    uv_loop_t *loop;
    const struct config *config;
    struct log log;
    char *helpers; // their folder
    struct sandbox_support sandbox;
    bool has_cache;
    int lock;
    struct store *store;

    struct supervisor supervisor;
    struct server server;
    struct dispatcher dispatcher;
    struct inventory inventory;
    struct scheduler scheduler;
    struct users users;
    LIST_HEAD(, connection) connections;
    struct jobs jobs; // oldest first
    int64_t last_job;
    struct metrics metrics;

    uv_timer_t timer; // for giving memory back, and then for stopping
    double started, stop_began;
    bool stopping;
};

struct census {
    size_t connections, queued, running;
};

// After either outcome, run the loop to its end and call service_clear().
bool service_start(struct service *service, uv_loop_t *loop, const struct config *config,
                   struct error *error);
// Cancels the jobs but those with a result, sends the last replies, and lets the loop end.
void service_stop(struct service *service);
void service_clear(struct service *service);

// Gives freed memory back to the system, once things are quiet.
void service_trim_soon(struct service *service);
struct census service_census(const struct service *service);
