#include "core/image/architecture.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"

static const struct row {
    int sm, warps, blocks, barriers, smallest_kb, largest_kb;
} rows[] = {
    {75, 32, 16, 0, 32, 64},   {80, 64, 32, 0, 0, 164},   {86, 48, 16, 0, 0, 100},
    {87, 48, 16, 0, 0, 164},   {88, 48, 16, 0, 0, 100},   {89, 48, 24, 0, 0, 100},
    {90, 64, 32, 64, 0, 228},  {100, 64, 32, 64, 0, 228}, {101, 48, 24, 24, 0, 228},
    {103, 64, 32, 64, 0, 228}, {110, 48, 24, 24, 0, 228}, {120, 48, 24, 24, 0, 100},
    {121, 48, 24, 24, 0, 100},
};

static const int all_splits[] = {0, 8, 16, 32, 64, 100, 132, 164, 196, 228};

// The nearest older member of the same family. A new family gets the most generous limits, so that
// the driver, and not a guess, refuses a launch.
static const struct row *row_for(int sm) {
    const struct row *nearest = NULL, *generous = NULL;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].sm <= sm && rows[i].sm / 10 == sm / 10)
            nearest = &rows[i];
        if (rows[i].sm == 100)
            generous = &rows[i];
    }
    return nearest ? nearest : generous;
}

bool architecture_find(int sm, struct architecture *architecture, struct error *error) {
    if (sm < OLDEST_SM)
        return failure(error, ERROR_INPUT, "sm_%d is too old: compute capability 7.5 is the least",
                       sm);
    const struct row *row = row_for(sm);
    int reserved = sm >= 80 ? 1024 : 0;
    *architecture = (struct architecture){
        .sm = sm,
        .known = row->sm == sm,
        .max_warps = row->warps,
        .max_blocks = row->blocks,
        .barriers = row->barriers,
        .shared_unit = sm >= 80 ? 128 : 256,
        .shared_reserved = reserved,
        .sm_shared = row->largest_kb * 1024,
        .block_shared = row->largest_kb * 1024 - reserved,
    };
    for (size_t i = 0; i < COUNT_OF(all_splits); i++)
        if (all_splits[i] >= row->smallest_kb && all_splits[i] <= row->largest_kb)
            architecture->splits[architecture->split_count++] = all_splits[i];
    return true;
}

bool architecture_parse(const char *text, struct architecture *architecture, struct error *error) {
    const char *digits = strncmp(text, "sm_", 3) == 0        ? text + 3
                         : strncmp(text, "compute_", 8) == 0 ? text + 8
                                                             : text;
    char *end;
    long sm = strtol(digits, &end, 10);
    bool valid = isdigit((unsigned char)*digits) && sm < 1000;
    if (valid && end[0] == '.' && isdigit((unsigned char)end[1])) {
        sm = sm * 10 + (end[1] - '0');
        end += 2;
    }
    end += *end == 'a' || *end == 'f';
    if (!valid || *end)
        return failure(error, ERROR_INPUT, "'%.40s' is not an architecture: write it as sm_90",
                       text);
    return architecture_find((int)sm, architecture, error);
}

int architecture_known_sm(size_t index) {
    return index < COUNT_OF(rows) ? rows[index].sm : 0;
}

// Rounded down, because the driver rounds up to the next split.
int split_to_percent(const struct architecture *architecture, int split_kb) {
    return split_kb * 100 / (architecture->sm_shared / 1024);
}

int percent_to_split(const struct architecture *architecture, int percent) {
    int64_t wanted = (int64_t)architecture->sm_shared * (percent < 0 ? 100 : percent) / 100;
    size_t i = 0;
    while (i + 1 < architecture->split_count && architecture->splits[i] * 1024 < wanted)
        i++;
    return architecture->splits[i];
}
