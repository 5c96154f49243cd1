#include "core/search/pool.h"

#include <stdlib.h>

#include "core/alloc.h"

void pool_init(struct pool *pool, size_t points) {
    size_t size = points < POOL_SIZE ? points : POOL_SIZE;
    pool->count = 0;
    pool->holds = must_calloc(points, sizeof *pool->holds);
    pool->projections = must_calloc(size * MODEL_MAX_SITES, sizeof *pool->projections);
    for (size_t i = 0; i < size; i++)
        pool->members[i].projection = pool->projections + i * MODEL_MAX_SITES;
}

void pool_clear(struct pool *pool) {
    free(pool->holds);
    free(pool->projections);
}

struct member *pool_add(struct pool *pool, const struct model *model, const struct site *site) {
    struct member *member = &pool->members[pool->count++];
    member->site = *site;
    member->variance = model_project(model, site, member->projection);
    pool->holds[site->point] = true;
    return member;
}

static void swap(struct member *a, struct member *b) {
    struct member held = *a;
    *a = *b;
    *b = held;
}

void pool_remove(struct pool *pool, size_t point) {
    if (!pool->holds[point])
        return;
    struct member *member = pool->members;
    while (member->site.point != point)
        member++;
    swap(member, &pool->members[--pool->count]);
    pool->holds[point] = false;
}

static int compare_members(const void *a, const void *b) {
    const struct member *x = a, *y = b;
    if (x->promise != y->promise)
        return x->promise > y->promise ? -1 : 1;
    return (x->site.point > y->site.point) - (x->site.point < y->site.point);
}

void pool_trim(struct pool *pool, size_t count) {
    qsort(pool->members, pool->count, sizeof *pool->members, compare_members);
    while (pool->count > count)
        pool->holds[pool->members[--pool->count].site.point] = false;
}

const struct member *pool_best(const struct pool *pool) {
    const struct member *best = pool->members;
    for (size_t i = 1; i < pool->count; i++)
        if (pool->members[i].promise > best->promise)
            best = &pool->members[i];
    return best;
}

void pool_extend(struct pool *pool, const struct model *model) {
    for (struct member *member = pool->members; member < pool->members + pool->count; member++) {
        float element = model_extend(model, &member->site, member->projection);
        member->variance -= element * element;
    }
}

void pool_project(struct pool *pool, const struct model *model) {
    for (struct member *member = pool->members; member < pool->members + pool->count; member++)
        member->variance = model_project(model, &member->site, member->projection);
}
