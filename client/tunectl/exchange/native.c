#include "client/tunectl/exchange/native.h"

#include <string.h>

#include "client/tunectl/exchange/writer.h"

#define FORMAT "gpu-tuned"
#define VERSION 1
// No record is this short, so longer lines need not be parsed here as well as in the daemon.
#define MAX_FRAME_LINE 200

static bool begin(struct document *document, struct error *error) {
    (void)error;
    fprintf(document->file, "{\"format\":\"%s\",\"version\":%d}\n", FORMAT, VERSION);
    return true;
}

static void write_record(struct document *document, const json_t *record) {
    json_dumpf(record, document->file, JSON_COMPACT);
    fputc('\n', document->file);
}

static bool end(struct document *document, struct error *error) {
    (void)error;
    fprintf(document->file, "{\"end\":%zu}\n", document->results + document->hints);
    return true;
}

const struct writer native_writer = {.begin = begin, .record = write_record, .end = end};

bool native_recognise(const json_t *first_value) {
    const char *format = json_string_value(json_object_get(first_value, "format"));
    return format && strcmp(format, FORMAT) == 0;
}

// Exports may follow one another in one file.
struct frame {
    bool open;
    json_int_t records;
};

static bool cut_short(struct error *error) {
    return failure(error, ERROR_INPUT,
                   "the export is cut short: its last line, {\"end\": COUNT}, is missing. Export "
                   "or copy it again.");
}

static bool read_header(struct frame *frame, const json_t *json, struct error *error) {
    json_int_t version = json_integer_value(json_object_get(json, "version"));
    if (frame->open)
        return cut_short(error);
    if (version != VERSION)
        return failure(error, ERROR_INPUT,
                       "the export has format version %lld, and this tunectl reads version %d.%s",
                       version, VERSION, version > VERSION ? " Upgrade gpu-tuned." : "");
    *frame = (struct frame){.open = true};
    return true;
}

static bool read_line(struct frame *frame, const char *line, size_t size, struct buffer *lines,
                      struct error *error) {
    json_t *json = size <= MAX_FRAME_LINE ? json_loadb(line, size, 0, NULL) : NULL;
    const json_t *count = json_object_get(json, "end");
    bool ok = true;
    if (native_recognise(json)) {
        ok = read_header(frame, json, error);
    } else if (!frame->open) {
        ok = failure(error, ERROR_INPUT, "this line lies outside an export's first and last lines");
    } else if (count) {
        frame->open = false;
        if (json_integer_value(count) != frame->records)
            ok = failure(error, ERROR_INPUT, "the export should hold %lld records, but has %lld",
                         json_integer_value(count), frame->records);
    } else {
        frame->records++;
        buffer_append(lines, line, size);
    }
    json_decref(json);
    return ok;
}

bool native_read(const struct buffer *text, struct buffer *lines, struct error *error) {
    struct frame frame = {0};
    const char *line = text->data, *stop = line + text->size;
    for (size_t number = 1; line < stop; number++) {
        const char *newline = memchr(line, '\n', (size_t)(stop - line));
        size_t size = (size_t)((newline ? newline : stop) - line);
        if (strspn(line, " \t\r") < size && !read_line(&frame, line, size, lines, error))
            return failure_within(error, "line %zu: ", number);
        buffer_append(lines, "\n", 1);
        line += size + 1;
    }
    return !frame.open || cut_short(error);
}
