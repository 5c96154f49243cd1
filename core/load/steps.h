// The steps of load_request(). Each works on the request as far as it has come.
#pragma once

#include "core/load/load.h"

void loaded_note(struct loaded_request *loaded, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// The member, which is first set to `empty` if it is missing. `empty` is given up. NULL where the
// request has something else than an object there, which the parser will refuse.
json_t *member_or(json_t *object, const char *name, json_t *empty);
// A string for any bytes; those that are not UTF-8 become '?'.
json_t *slice_to_json(const char *text, size_t length);
// The length up to the first `stop` that is outside brackets and quotes, or up to `end`.
size_t span_outside(const char *text, const char *end, const char *stop);
// From the working folder. The caller frees it.
char *absolute_path(const char *path);

// The value of the last such flag, or NULL.
const char *options_value(const struct load_options *options, const char *name);
bool options_describe_kernel(const struct load_options *options);
// Makes `loaded->json` from --kernel, --arg and their like.
bool options_build_request(struct loaded_request *loaded, const char *file,
                           const struct load_options *options, struct error *error);
// Applies --set, -I and the other flags that change any request.
bool options_apply(struct loaded_request *loaded, const struct load_options *options,
                   struct error *error);
// Gives the parameters that --baseline does not name their default.
bool options_complete_baseline(struct loaded_request *loaded, struct error *error);

// Mends Windows paths, and takes a missing type or count from the buffer's file.
bool files_complete_request(struct loaded_request *loaded, struct error *error);
// Fills the bundle with what `loaded->request` names.
bool files_read(struct loaded_request *loaded, struct error *error);
