#include "core/image/roster.h"

#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"
#include "core/image/name.h"

void roster_add(struct roster *roster, const char *name) {
    for (size_t i = 0; i < roster->count; i++)
        if (strcmp(roster->names[i], name) == 0)
            return;
    if (roster->count < ROSTER_SHOWN)
        roster->names[roster->count++] = must(strdup(name));
    else
        roster->more = true;
}

void roster_join(const struct roster *roster, struct buffer *text) {
    for (size_t i = 0; i < roster->count; i++)
        buffer_printf(text, "%s%s", i ? ", " : "", roster->names[i]);
    if (roster->more)
        buffer_printf(text, " and more");
}

static bool is_repeated(char *const *names, size_t count, size_t index) {
    for (size_t i = 0; i < count; i++)
        if (i != index && strcmp(names[i], names[index]) == 0)
            return true;
    return false;
}

void roster_list_symbols(const struct roster *roster, struct buffer *text) {
    char *brief[ROSTER_SHOWN], *signatures[ROSTER_SHOWN];
    const size_t count = roster->count;
    for (size_t i = 0; i < count; i++) {
        brief[i] = name_short(roster->names[i]);
        signatures[i] = name_signature(roster->names[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const char *name = !is_repeated(brief, count, i)        ? brief[i]
                           : !is_repeated(signatures, count, i) ? signatures[i]
                                                                : roster->names[i];
        buffer_printf(text, "\n  %.160s%s", name, strlen(name) > 160 ? "..." : "");
    }
    if (roster->more)
        buffer_printf(text, "\n  and more, which `tunectl inspect` lists");
    for (size_t i = 0; i < count; i++) {
        free(brief[i]);
        free(signatures[i]);
    }
}

void roster_clear(struct roster *roster) {
    for (size_t i = 0; i < roster->count; i++)
        free(roster->names[i]);
    *roster = (struct roster){0};
}
