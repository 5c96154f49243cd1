#include "daemon/front/supervisor.h"

#include <signal.h>
#include <sys/prctl.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "core/alloc.h"
#include "daemon/front/service.h"

// The kernel sends it when the thread that started us ends, which its process may outlive.
#define PARENT_SIGNAL SIGUSR1
#define PINGS_IN_A_PERIOD 3
// A worker that is stuck in the driver cannot be reaped, and must not hold up the exit for ever.
#define LAST_WAIT_MS 20000

static void on_signal(uv_signal_t *handle, int signal) {
    struct service *service = handle->data;
    if (signal == SIGHUP) {
        inventory_refresh(service);
    } else if (signal != PARENT_SIGNAL ||
               (service->config->private && getppid() != service->supervisor.parent)) {
        if (!service->config->private)
            sd_notify(0, "STOPPING=1");
        service_stop(service);
    }
}

static void on_watchdog(uv_timer_t *timer) {
    (void)timer;
    sd_notify(0, "WATCHDOG=1");
}

void supervisor_start(struct service *service) {
    struct supervisor *supervisor = &service->supervisor;
    const int signals[COUNT_OF(supervisor->signals)] = {SIGTERM, SIGINT, SIGHUP, PARENT_SIGNAL};
    sigset_t handled;
    sigemptyset(&handled);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        uv_signal_init(service->loop, &supervisor->signals[i]);
        supervisor->signals[i].data = service;
        uv_signal_start(&supervisor->signals[i], on_signal, signals[i]);
        uv_unref((uv_handle_t *)&supervisor->signals[i]);
        sigaddset(&handled, signals[i]);
    }
    sigaddset(&handled, SIGCHLD);
    pthread_sigmask(SIG_UNBLOCK, &handled, NULL);
    uv_timer_init(service->loop, &supervisor->watchdog);
    uv_unref((uv_handle_t *)&supervisor->watchdog);
    if (service->config->private) {
        supervisor->parent = getppid();
        prctl(PR_SET_PDEATHSIG, PARENT_SIGNAL);
        return; // the notification socket, if there is one, is its parent's
    }
    uint64_t period_us;
    if (sd_watchdog_enabled(0, &period_us) > 0)
        uv_timer_start(&supervisor->watchdog, on_watchdog, 0,
                       period_us / 1000 / PINGS_IN_A_PERIOD + 1);
    sd_notify(0, "READY=1");
}

static void on_last_wait_over(uv_timer_t *timer) {
    uv_stop(timer->loop);
}

void supervisor_stop(struct service *service) {
    uv_timer_start(&service->supervisor.watchdog, on_last_wait_over, LAST_WAIT_MS, 0);
}
