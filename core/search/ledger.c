#include "core/search/ledger.h"

#include <stdlib.h>

#include "core/alloc.h"

#define DROPPED UINT32_MAX

void ledger_init(struct ledger *ledger, size_t points) {
    *ledger = (struct ledger){.untried = points, .points = points};
    ledger->order = must_calloc(points, sizeof *ledger->order);
    ledger->places = must_calloc(points, sizeof *ledger->places);
    for (size_t i = 0; i < points; i++)
        ledger->order[i] = ledger->places[i] = i;
}

void ledger_clear(struct ledger *ledger) {
    free(ledger->entries);
    free(ledger->order);
    free(ledger->places);
}

bool ledger_untried(const struct ledger *ledger, size_t point) {
    return ledger->places[point] < ledger->points;
}

size_t ledger_draw(const struct ledger *ledger, struct random *random) {
    return ledger->order[random_below(random, ledger->untried)];
}

struct entry *ledger_find(const struct ledger *ledger, size_t point) {
    if (ledger_untried(ledger, point) || ledger->places[point] == DROPPED)
        return NULL;
    return &ledger->entries[ledger->places[point] - ledger->points];
}

void ledger_drop(struct ledger *ledger, size_t point) {
    if (!ledger_untried(ledger, point))
        return;
    uint32_t place = ledger->places[point], last = ledger->order[--ledger->untried];
    ledger->order[place] = last;
    ledger->places[last] = place;
    ledger->places[point] = DROPPED;
}

struct entry *ledger_enter(struct ledger *ledger, size_t point) {
    struct entry *entry = ledger_find(ledger, point);
    if (entry)
        return entry;
    ledger_drop(ledger, point);
    ledger->places[point] = ledger->points + ledger->count;
    ledger->entries = must_grow(ledger->entries, ledger->count, sizeof *ledger->entries);
    entry = &ledger->entries[ledger->count++];
    *entry = (struct entry){.point = point, .time = NAN, .risk = NAN};
    ledger->in_flight++;
    return entry;
}

void ledger_close(struct ledger *ledger, struct entry *entry, double time, bool is_trial) {
    ledger->in_flight -= isnan(entry->time) != 0;
    ledger->trials += is_trial && !entry->told;
    entry->told |= is_trial;
    entry->time = time;
}
