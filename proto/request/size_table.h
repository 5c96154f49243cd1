// The winners for a range of sizes, parsed, so that choosing takes no more than a few expressions.
// docs/sizes.md has the JSON. It trusts nothing, and once made it can be read from any thread.
#pragma once

#include "proto/expr/expr.h"
#include "proto/request/request.h"

#define SIZE_TABLE_MAX_WINNERS 256
#define SIZE_TABLE_MAX_RANGES 1024
#define SIZE_TABLE_MAX_CHOICES 24 // in one range

// Where a step's code lies in the winner's image, if that holds several.
struct image_span {
    int64_t offset, size;
};

struct winner_step {
    struct launch_rule launch;
    bool cooperative;
    const char *symbol; // or NULL
    struct image_span image;
};

struct size_winner {
    json_t *parameters;
    int carveout;
    struct expr *when; // its constraints on the size, or NULL
    struct winner_step *steps;
    size_t step_count;
};

// The first of its winners that allows a size, with no more than its most blocks, is that size's.
struct size_range {
    struct size_box box;
    size_t winners[SIZE_TABLE_MAX_CHOICES], winner_count;
    int64_t most_blocks[SIZE_TABLE_MAX_CHOICES]; // in each one's first step; 0 for any number
};

struct size_table {
    struct arena arena;
    json_t *json;
    struct size_axes axes;
    struct size_winner *winners;
    size_t winner_count;
    struct size_range *ranges;
    size_t range_count;
    size_t single; // the winner that loses least at its worst size
};

struct named_size {
    const char *name;
    int64_t value;
};

struct size_choice {
    const struct size_range *range;
    const struct size_winner *winner;
    struct launch launches[REQUEST_MAX_STEPS];
};

// It keeps a reference to the JSON. Clear it after a failure too.
bool size_table_parse(struct size_table *table, json_t *json, struct error *error);
void size_table_clear(struct size_table *table);

// The size that the values name, which must give each axis one of its own. With none, the largest.
bool size_from_names(const struct size_axes *axes, const struct named_size *values, size_t count,
                     struct size *size, struct error *error);
bool size_winner_allows(const struct size_winner *winner, const struct size *size);
// That, and it can launch there.
bool size_winner_launches(const struct size_winner *winner, const struct size *size,
                          struct launch launches[REQUEST_MAX_STEPS]);
// Appends, for people, what must hold for the range's winner at `place` to answer.
void size_range_format_where(const struct size_table *table, const struct size_range *range,
                             size_t place, struct buffer *text);
// An ERROR_INPUT if the size breaks the constraints of all its winners.
bool size_table_choose(const struct size_table *table, const struct size *size,
                       struct size_choice *choice, struct error *error);
