// T1, the tuning problem format of Kernel Tuner, KTT and BAT, translated into a request.
#pragma once

#include "core/load/load.h"

bool t1_recognises(const json_t *json);
// Replaces `loaded->json`. With `space_only`, it leaves out the kernel.
bool t1_translate(struct loaded_request *loaded, bool space_only, struct error *error);

// What the translation's files share.
struct t1 {
    struct loaded_request *loaded;
    json_t *request;      // as far as it has come
    const json_t *kernel; // KernelSpecification
    struct error *error;
};

// Evaluates Python text that gives a list: literals, range(), list(), comprehensions, and +.
json_t *t1_values(const char *text, struct error *error);
// Rewrites ProblemSize[0], max(PARAMETER), min(PARAMETER) and math.NAME. A number stays as it is.
// With `integer`, a true division is truncated as Python's int() does.
json_t *t1_expression(const struct t1 *t1, const json_t *json, bool integer);
bool t1_arguments(struct t1 *t1);
// The member's text, or "".
const char *t1_text(const json_t *object, const char *name);
