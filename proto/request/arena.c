#include "proto/request/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

void *arena_calloc(struct arena *arena, size_t count, size_t size, struct error *error) {
    bool fits = size == 0 || count <= SIZE_MAX / 2 / size;
    struct arena_block *block = fits ? calloc(1, sizeof *block + count * size) : NULL;
    if (!block) {
        error_set(error, ERROR_FAILED, "out of memory");
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

char *arena_text(struct arena *arena, const char *text, size_t length, struct error *error) {
    char *copy = arena_calloc(arena, length + 1, 1, error);
    return copy ? memcpy(copy, text, length) : NULL;
}

void arena_clear(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}
