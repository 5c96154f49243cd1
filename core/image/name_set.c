#include "core/image/name_set.h"

#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"
#include "core/image/name.h"

void name_set_add(struct name_set *set, const char *name) {
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->names[i], name) == 0)
            return;
    if (set->count < NAME_SET_SHOWN)
        set->names[set->count++] = must(strdup(name));
    else
        set->more = true;
}

void name_set_join(const struct name_set *set, struct buffer *text) {
    for (size_t i = 0; i < set->count; i++)
        buffer_printf(text, "%s%s", i ? ", " : "", set->names[i]);
    if (set->more)
        buffer_printf(text, " and more");
}

static bool is_repeated(char *const *names, size_t count, size_t index) {
    for (size_t i = 0; i < count; i++)
        if (i != index && strcmp(names[i], names[index]) == 0)
            return true;
    return false;
}

void name_set_list_symbols(const struct name_set *set, struct buffer *text) {
    char *brief[NAME_SET_SHOWN], *signatures[NAME_SET_SHOWN];
    const size_t count = set->count;
    for (size_t i = 0; i < count; i++) {
        brief[i] = name_short(set->names[i]);
        signatures[i] = name_signature(set->names[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const char *name = !is_repeated(brief, count, i)        ? brief[i]
                           : !is_repeated(signatures, count, i) ? signatures[i]
                                                                : set->names[i];
        buffer_printf(text, "\n  %.160s%s", name, strlen(name) > 160 ? "..." : "");
    }
    if (set->more)
        buffer_printf(text, "\n  and more, which `tunectl inspect` lists");
    for (size_t i = 0; i < count; i++) {
        free(brief[i]);
        free(signatures[i]);
    }
}

void name_set_clear(struct name_set *set) {
    for (size_t i = 0; i < set->count; i++)
        free(set->names[i]);
    *set = (struct name_set){0};
}
