// The methods of io.gputuned. Each ends its call, as call.h describes.
#pragma once

#include "daemon/front/call.h"

// methods.c
void method_lookup(struct call *call);
void method_upload(struct call *call);
void method_supply(struct call *call);
void method_cancel(struct call *call);
// Every method that touches only the store.
void method_store(struct call *call);

// tune.c
void method_tune(struct call *call);

// status.c
void method_status(struct call *call);
void method_jobs(struct call *call);

// metrics.c
void method_metrics(struct call *call);
