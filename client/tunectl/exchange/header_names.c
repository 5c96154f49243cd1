// A result's name in a header is its kernel's. Where several share that, it gets the template's
// arguments or the overload's too, then the problem, then the GPU, and at last a number.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "client/tunectl/exchange/header.h"
#include "client/tunectl/output.h"
#include "core/alloc.h"
#include "core/image/name.h"
#include "core/system/text.h"
#include "proto/expr/expr.h"
#include "proto/expr/spelling.h"

#define LONGEST_PART 60

enum detail {
    BY_KERNEL,
    BY_PROBLEM,
    BY_DEVICE,
};

// Whatever cannot be in a name becomes one underscore, and = nothing.
static void append_part(struct buffer *name, const char *text, size_t length) {
    bool gap = true;
    for (size_t i = 0; i < length && i < LONGEST_PART; i++)
        if (isascii(text[i]) && isalnum((unsigned char)text[i])) {
            buffer_printf(name, "%s%c", gap && name->size ? "_" : "", text[i]);
            gap = false;
        } else {
            gap = gap || text[i] != '=';
        }
}

// What the kernel's name fixes, and so not what stands in braces.
static char *kernel_part(const struct result *result, bool with_arguments) {
    struct buffer name = {0};
    const char *kernel = result->kernel ? result->kernel : "";
    char *text = with_arguments ? name_signature(kernel) : name_plain(kernel);
    for (char *at = text; with_arguments && (at = strchr(at, '{'));)
        memset(at, ' ', strcspn(at, "}"));
    size_t length = strcspn(text, "<({");
    append_part(&name, text, length);
    if (!name.size)
        buffer_printf(&name, "kernel");
    if (with_arguments)
        append_part(&name, text + length, strlen(text + length));
    free(text);
    return text_take(&name);
}

// Instances of a template are different code, so their names must not depend on which is newer.
static struct words kernel_parts(const struct result *results, size_t count) {
    struct words parts = {0};
    json_t *instances = must(json_object());
    for (size_t i = 0; i < count; i++) {
        char *bare = kernel_part(&results[i], false), *whole = kernel_part(&results[i], true);
        if (!json_object_get(instances, bare))
            json_object_set_new(instances, bare, json_object());
        json_object_set_new(json_object_get(instances, bare), whole, json_true());
        free(whole);
        words_take(&parts, bare);
    }
    for (size_t i = 0; i < count; i++)
        if (json_object_size(json_object_get(instances, parts.items[i])) > 1) {
            free(parts.items[i]);
            parts.items[i] = kernel_part(&results[i], true);
        }
    json_decref(instances);
    return parts;
}

static char *name_at(const struct result *result, const char *kernel, enum detail detail) {
    struct buffer name = {0};
    char *problem = format_sizes(result);
    buffer_printf(&name, "%s", kernel);
    if (detail >= BY_PROBLEM)
        append_part(&name, problem, strlen(problem));
    if (detail >= BY_DEVICE && result->device.name)
        append_part(&name, result->device.name, strlen(result->device.name));
    free(problem);
    return text_take(&name);
}

static void take_operators(json_t *taken) {
    for (const char *at = EXPR_C_FUNCTIONS; (at = strstr(at, "@_"));) {
        const char *name = at += strlen("@_");
        while (spelling_is_word(*at))
            at++;
        char *own = must(strndup(name, (size_t)(at - name)));
        json_object_set_new(taken, own, json_true());
        free(own);
    }
}

// Takes the name, with all that is made of it, unless any of those is taken.
static bool claim(json_t *taken, const char *name) {
    static const char *const endings[] = {"", "_steps", "_choose", "_for"};
    json_t *wanted = must(json_object());
    bool is_free = strncmp(name, "values_", 7) != 0 || !isdigit((unsigned char)name[7]);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char *whole = must_format("%s%s", name, endings[i]);
        is_free = is_free && !json_object_get(taken, whole);
        json_object_set_new(wanted, whole, json_true());
        free(whole);
    }
    if (is_free)
        json_object_update(taken, wanted);
    json_decref(wanted);
    return is_free;
}

static json_int_t count_up(json_t *counts, const char *name) {
    json_int_t count = json_integer_value(json_object_get(counts, name)) + 1;
    json_object_set_new(counts, name, json_integer(count));
    return count;
}

struct words header_names(const struct result *results, size_t count) {
    static const char *const own[] = {"value",     "winner", "winners",   "find",
                                      "parameter", "step",   "set",       "launch",
                                      "same",      "CXX11",  "WINNERS_H", "launch_function"};
    json_t *taken = must(json_object()), *uses = must(json_pack("[{}{}]"));
    json_t *seen = must(json_object()), *numbers = must(json_object());
    for (size_t i = 0; i < COUNT_OF(own); i++)
        json_object_set_new(taken, own[i], json_true());
    take_operators(taken);
    struct words kernels = kernel_parts(results, count);
    // Those that no detail tells apart, as after a change to the kernel, count as one.
    for (size_t i = 0; i < count; i++) {
        char *whole = name_at(&results[i], kernels.items[i], BY_DEVICE);
        bool first = count_up(seen, whole) == 1;
        for (enum detail detail = 0; first && detail < BY_DEVICE; detail++) {
            char *name = name_at(&results[i], kernels.items[i], detail);
            count_up(json_array_get(uses, detail), name);
            free(name);
        }
        free(whole);
    }
    struct words names = {0};
    for (size_t i = 0; i < count; i++) {
        char *stem = name_at(&results[i], kernels.items[i], BY_KERNEL);
        for (enum detail detail = 0;
             json_integer_value(json_object_get(json_array_get(uses, detail), stem)) > 1;) {
            free(stem);
            stem = name_at(&results[i], kernels.items[i], ++detail);
        }
        char *name = must(strdup(stem));
        while (!claim(taken, name)) {
            free(name);
            name = must_format("%s_v%lld", stem, count_up(numbers, stem) + 1);
        }
        words_add(&names, "%s", name);
        free(name);
        free(stem);
    }
    words_clear(&kernels);
    json_decref(numbers);
    json_decref(seen);
    json_decref(uses);
    json_decref(taken);
    return names;
}
