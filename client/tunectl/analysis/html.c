#include "client/tunectl/analysis/html.h"

#include <string.h>

#include "client/tunectl/output.h"
#include "client/tunectl/terminal.h"

static void append_and_clear(struct buffer *out, struct buffer *text) {
    html_text(out, text->data);
    buffer_clear(text);
}

void html_text(struct buffer *out, const char *text) {
    struct buffer visible = {0};
    text_escape(&visible, text ? text : "", true);
    for (const char *at = buffer_text(&visible); *at;) {
        size_t plain = strcspn(at, "<>&\"'");
        buffer_append(out, at, plain);
        at += plain;
        if (*at)
            buffer_printf(out, "&#%d;", *at++);
    }
    buffer_clear(&visible);
}

void html_fitted(struct buffer *out, const char *text, size_t width) {
    struct buffer fitted = {0};
    text_fit(&fitted, text ? text : "", width);
    append_and_clear(out, &fitted);
}

void html_values(struct buffer *out, const json_t *values) {
    struct buffer text = {0};
    format_values(&text, values);
    append_and_clear(out, &text);
}

void html_candidate(struct buffer *out, const struct candidate *candidate) {
    struct buffer text = {0};
    format_candidate(&text, candidate);
    append_and_clear(out, &text);
}

void html_tooltip(struct buffer *out, const struct candidate *candidate) {
    html_candidate(out, candidate);
    buffer_printf(out, ": %s",
                  candidate->status == STATUS_OK ? format_time(candidate->time_us).text
                                                 : status_name(candidate->status));
}
