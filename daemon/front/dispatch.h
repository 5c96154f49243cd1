// From a client's message to the method that serves it.
#pragma once

#include "daemon/front/call.h"
#include "daemon/front/link.h"

struct method {
    const char *name; // without the interface
    void (*serve)(struct call *call);
    unsigned flags;
};

// The methods' signatures, in the order of their table.
struct dispatcher {
    struct signature **signatures;
    struct calls deferred; // until the probe ends
};

void dispatcher_init(struct dispatcher *dispatcher);
void dispatcher_clear(struct dispatcher *dispatcher);

void dispatch(struct call *call, const struct message *message);
// Serves the calls that waited for the probe.
void dispatch_deferred(struct service *service);
