#include "core/search/search.h"

#include <stdlib.h>

#include "core/alloc.h"
#include "core/search/guide.h"

// The search settles PATIENCE outcomes after the later of two counts: that of the last clear gain
// and half as many again, and DOUBT, or a part of it once the model hardly expects a better point.
#define PATIENCE 40
#define DOUBT 155
#define LARGE_SPACE 4096 // a smaller one has less to hide, and gets down to half of DOUBT
#define RISKS_KEPT 3

struct search {
    struct roster roster;
    struct guide *guide;
    float doubt;
    double milestone;        // the best time at the last clear gain...
    size_t milestone_told;   // ...and when that was
    float risks[RISKS_KEPT]; // of the proposals that were answered last
    size_t risk_count;
};

struct search *search_create(const struct space *space, uint64_t seed) {
    struct search *search = must_calloc(1, sizeof *search);
    search->milestone = SEARCH_FAILED;
    search->doubt = DOUBT * fminf(1, fmaxf(0.5F, sqrtf((float)space->count / LARGE_SPACE)));
    roster_init(&search->roster, space->count);
    search->guide = guide_create(space, &search->roster, seed);
    return search;
}

void search_destroy(struct search *search) {
    if (!search)
        return;
    guide_destroy(search->guide);
    roster_clear(&search->roster);
    free(search);
}

void search_add_prior(struct search *search, const struct observation *observations, size_t count) {
    guide_add_prior(search->guide, observations, count);
}

bool search_propose(struct search *search, size_t *point) {
    if (search->roster.untried == 0)
        return false;
    float risk;
    *point = guide_choose(search->guide, &risk);
    guide_forget(search->guide, *point);
    roster_enter(&search->roster, *point)->risk = risk;
    return true;
}

void search_tell(struct search *search, size_t point, double time) {
    guide_forget(search->guide, point);
    struct roster_entry *entry = roster_enter(&search->roster, point);
    // A proposal's risk covers those made after it, so it also speaks for what is still in flight.
    if (!entry->told && !isnan(entry->risk))
        search->risks[search->risk_count++ % RISKS_KEPT] = entry->risk;
    roster_close(&search->roster, entry, time >= 0 ? fmax(time, 1e-30) : SEARCH_FAILED, true);
    if (entry->time * (1 + CLEAR_GAIN) < search->milestone) {
        search->milestone = entry->time;
        search->milestone_told = search->roster.told;
    }
}

void search_exclude(struct search *search, size_t point) {
    guide_forget(search->guide, point);
    struct roster_entry *entry = roster_find(&search->roster, point);
    // The model was drawn to a point in flight, and would be drawn to its neighbours next.
    if (entry && isnan(entry->time))
        roster_close(&search->roster, entry, SEARCH_FAILED, false);
    roster_drop(&search->roster, point);
}

size_t search_told(const struct search *search) {
    return search->roster.told;
}

bool search_settled(const struct search *search) {
    const struct roster *roster = &search->roster;
    if (roster->untried + roster->in_flight == 0)
        return true;
    if (search->risk_count < RISKS_KEPT)
        return false;
    float risk = 0;
    for (size_t i = 0; i < RISKS_KEPT; i++)
        risk = fmaxf(risk, search->risks[i]);
    return (float)roster->told >=
           PATIENCE + fmaxf(1.5F * (float)search->milestone_told, search->doubt * fminf(risk, 1));
}
