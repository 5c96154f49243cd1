// Other tuners' files, read into hints: one for each kernel, device and problem that they name.
#pragma once

#include <jansson.h>

#include "proto/buffer.h"
#include "proto/result/result.h"

struct hints {
    const char *kernel; // from --kernel, or NULL
    json_t *groups;     // the hints, by their subject
};

// One measurement. Everything is borrowed; `kernel`, `device` and `problem` may be NULL.
struct observation {
    const char *source, *kernel, *device;
    json_t *problem, *parameters;
    int carveout;
    enum status status;
    double time_us;
};

bool hints_add(struct hints *hints, const struct observation *observation, struct error *error);
// Appends a line for Import for each hint.
void hints_write(const struct hints *hints, struct buffer *lines);

// Python writes NaN and Infinity, which are not JSON. Outside strings, this makes them 0.
void mend_numbers(struct buffer *text);
const char *member_text(const json_t *object, const char *name);

bool t4_read(const json_t *json, struct hints *hints, struct error *error);
bool kernel_tuner_read(const json_t *json, struct hints *hints, struct error *error);
// Parses a cache whose writer stopped before it closed its braces, or in mid-entry. May be NULL.
json_t *kernel_tuner_close(const struct buffer *text);
// The header is the file's first line, and `text` is all of the file.
bool wisdom_read(const json_t *header, const struct buffer *text, struct hints *hints,
                 struct error *error);
