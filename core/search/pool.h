// The untried points for which predictions are kept up to date. A small space fits in whole. In a
// large one the least promising members keep making way for new ones, so that a proposal costs the
// same in a space of any size.
#pragma once

#include "core/search/model.h"

#define POOL_SIZE 1024

struct member {
    struct site site;
    float *projection;
    float variance;
    float failure; // the latest chance that it fails
    float promise; // the latest upper bound on its score
};

struct pool {
    struct member members[POOL_SIZE];
    size_t count;
    bool *holds; // for each point of the space
    float *projections;
};

void pool_init(struct pool *pool, size_t points);
void pool_clear(struct pool *pool);
// There must be room.
struct member *pool_add(struct pool *pool, const struct model *model, const struct site *site);
void pool_remove(struct pool *pool, size_t point);
// Keeps at most `count` members, the most promising first.
void pool_trim(struct pool *pool, size_t count);
// The most promising member. There must be one.
const struct member *pool_best(const struct pool *pool);
// Follows a model that has gained one site, or that was built again.
void pool_extend(struct pool *pool, const struct model *model);
void pool_project(struct pool *pool, const struct model *model);
