// Whoever started the daemon: their signals, systemd's notifications, and a private daemon's
// parent.
#pragma once

#include <sys/types.h>
#include <uv.h>

struct service;

struct supervisor {
    uv_signal_t signals[4];
    uv_timer_t watchdog;
    pid_t parent;
};

// Tells systemd that the service is ready.
void supervisor_start(struct service *service);
// Bounds the wait for the last children. The handles here never keep the loop running.
void supervisor_stop(struct service *service);
