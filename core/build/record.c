#include "core/build/record.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct record_header {
    uint64_t id;
    uint32_t ok, transient;
    uint64_t sizes[3];
};

void record_append(struct buffer *out, const struct build *build) {
    const struct buffer *parts[] = {&build->image, &build->symbol, &build->log};
    struct record_header header = {
        build->id, build->ok, build->transient, {parts[0]->size, parts[1]->size, parts[2]->size}};
    buffer_append(out, &header, sizeof header);
    for (size_t i = 0; i < 3; i++)
        buffer_append(out, parts[i]->data, parts[i]->size);
}

size_t record_size(const void *data, size_t size) {
    struct record_header header;
    if (size < sizeof header)
        return 0;
    memcpy(&header, data, sizeof header);
    size_t used = sizeof header;
    for (size_t i = 0; i < 3; i++) {
        if (header.sizes[i] > size - used)
            return 0;
        used += header.sizes[i];
    }
    return used;
}

void record_read(const void *data, struct build *build) {
    struct record_header header;
    memcpy(&header, data, sizeof header);
    *build = (struct build){.id = header.id, .ok = header.ok, .transient = header.transient};
    struct buffer *parts[] = {&build->image, &build->symbol, &build->log};
    const char *at = (const char *)data + sizeof header;
    for (size_t i = 0; i < 3; i++) {
        buffer_append(parts[i], at, header.sizes[i]);
        at += header.sizes[i];
    }
}

struct build build_interrupted(size_t id, const char *format, ...) {
    char text[sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    utf8_repair(text);
    struct build build = {.id = id, .transient = true};
    buffer_printf(&build.log, "error: %s\n", text);
    return build;
}
