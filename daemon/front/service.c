#include "daemon/front/service.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/alloc.h"
#include "daemon/front/connection.h"
#include "daemon/front/folder.h"
#include "proto/clock.h"

#define TRIM_MS 500
#define STOP_STEP_MS 5
// For clients to take their last replies.
#define STOP_PATIENCE_S 2.0
// A daemon that was killed holds its lock until the kernel has finished with it.
#define LOCK_PATIENCE_S 1.0
#define LOCK_STEP_US 20000

// Private daemons share a store through SQLite's own locks.
static bool lock_store(struct service *service, struct error *error) {
    const char *db = service->config->db;
    if (service->config->private)
        return true;
    char *real = realpath(db, NULL), *path = must_format("%s.lock", real ? real : db);
    service->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int cause = errno;
    free(real);
    free(path);
    if (service->lock < 0)
        return failure(error, ERROR_STORE, "cannot create %s.lock: %s. Choose another --db", db,
                       strerror(cause));
    double deadline = clock_now() + LOCK_PATIENCE_S;
    while (flock(service->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (clock_now() > deadline)
            return failure(error, ERROR_STORE,
                           "another daemon is using the store %s. Stop it, or choose another --db",
                           db);
        usleep(LOCK_STEP_US);
    }
    return true;
}

static bool find_helpers(struct service *service, struct error *error) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return failure(error, ERROR_FAILED, "cannot find the daemon's own folder in /proc: %s",
                       strerror(errno));
    service->helpers = folder_of(self);
    free(self);
    return true;
}

static void make_cache(struct service *service) {
    struct error error;
    char *inside = must_format("%s/", service->config->cache);
    service->has_cache = folder_make_parents(inside, 0700, &error);
    if (!service->has_cache)
        log_line(&service->log, "compiled variants will not be kept: %s", error.message);
    free(inside);
}

static bool open_files(struct service *service, struct error *error) {
    const struct config *config = service->config;
    struct store_limits limits = {.rows = config->user_results,
                                  .bytes = config->user_store_bytes,
                                  .parse_bytes = config->user_bytes};
    if (!find_helpers(service, error) ||
        !inventory_find_toolkits(config, &service->inventory.toolkits, error) ||
        !folder_make_parents(config->db, 0700, error) || !lock_store(service, error) ||
        !listener_open(&service->server.listener, config->socket, (mode_t)config->socket_mode,
                       error))
        return false;
    make_cache(service);
    service->sandbox = sandbox_probe(); // it may fork, so it comes before the store's thread
    service->store = store_open(service->loop, config->db, &limits, error);
    return service->store;
}

bool service_start(struct service *service, uv_loop_t *loop, const struct config *config,
                   struct error *error) {
    *service = (struct service){.loop = loop,
                                .config = config,
                                .log.quiet = config->private,
                                .lock = -1,
                                .server.listener.fd = -1,
                                .started = clock_now()};
    LIST_INIT(&service->connections);
    TAILQ_INIT(&service->jobs);
    if (!open_files(service, error))
        return false;
    log_line(&service->log, "gpu-tuned %s listens on %s, with the store %s", GPU_TUNED_VERSION,
             service->server.listener.path, config->db);
    uv_timer_init(loop, &service->timer);
    service->timer.data = service;
    dispatcher_init(&service->dispatcher);
    scheduler_start(service);
    inventory_start(service);
    server_start(service);
    supervisor_start(service);
    return true;
}

static void on_stop_step(uv_timer_t *timer) {
    struct service *service = timer->data;
    if (!TAILQ_EMPTY(&service->jobs))
        return;
    bool late = clock_now() - service->stop_began > STOP_PATIENCE_S;
    for (struct connection *next = LIST_FIRST(&service->connections); next;) {
        struct connection *connection = next;
        next = LIST_NEXT(connection, entry);
        if (late || !connection_is_busy(connection))
            connection_close(connection);
    }
    if (!LIST_EMPTY(&service->connections))
        return;
    store_close(service->store);
    uv_close((uv_handle_t *)timer, NULL);
    supervisor_stop(service);
    log_line(&service->log, "stopped");
}

void service_stop(struct service *service) {
    if (service->stopping)
        return;
    service->stopping = true;
    service->stop_began = clock_now();
    server_stop(service);
    scheduler_stop(service);
    for (struct job *job = TAILQ_FIRST(&service->jobs), *next; job; job = next) {
        next = TAILQ_NEXT(job, entry);
        job_cancel(job, "because the service is stopping");
    }
    inventory_stop(service);
    dispatch_deferred(service);
    uv_timer_start(&service->timer, on_stop_step, 0, STOP_STEP_MS);
}

void service_clear(struct service *service) {
    listener_close(&service->server.listener);
    dispatcher_clear(&service->dispatcher);
    toolkits_clear(&service->inventory.toolkits);
    users_clear(&service->users);
    free(service->helpers);
    if (service->lock >= 0)
        close(service->lock);
}

static void on_quiet(uv_timer_t *timer) {
    bulk_trim(timer->loop);
}

void service_trim_soon(struct service *service) {
    if (!service->stopping)
        uv_timer_start(&service->timer, on_quiet, TRIM_MS, 0);
}

struct census service_census(const struct service *service) {
    struct census census = {0};
    for (size_t i = 0; i < service->users.count; i++) {
        census.connections += service->users.items[i]->connections;
        census.queued += service->users.items[i]->jobs;
    }
    for (size_t i = 0; i < service->inventory.count; i++)
        census.running += service->inventory.gpus[i]->job != NULL;
    census.queued -= census.running;
    return census;
}
