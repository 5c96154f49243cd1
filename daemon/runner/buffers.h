// The request's buffers, on their way to and from the GPU.
#pragma once

#include "daemon/runner/lease.h"

// Borrows the worker if need be, and has it lay out and fill the buffers, unless they are in place.
enum answer buffers_prepare(struct job *job, struct call *call);
// Sends the front the checked buffers as the last launch left them.
bool buffers_send_outputs(struct job *job);
// Whether launches may follow each other with nothing in between.
bool buffers_repeatable(const struct request *request);
bool buffer_checked(const struct request *request, size_t index);
