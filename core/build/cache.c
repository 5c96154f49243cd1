#include "core/build/cache.h"

#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"
#include "core/build/cache_folder.h"
#include "core/build/outbox.h"

struct miss {
    size_t id;
    struct hash key;
};

struct cache_builder {
    struct builder builder;
    struct builder *inner;
    struct outbox hits;
    struct cache_folder folder;
    struct hash base;
    struct miss *misses; // the inner builder's ids are indices into these
    size_t miss_count;
};

static void submit(struct builder *builder, size_t id, const struct variant *variant) {
    struct cache_builder *cache = (struct cache_builder *)builder;
    struct hasher hasher;
    hasher_start(&hasher, "cached variant");
    hasher_add_hash(&hasher, cache->base);
    hasher_add_text(&hasher, variant->file);
    hasher_add_hash(&hasher, variant_hash(variant));
    struct hash key = hasher_finish(&hasher);

    struct build build;
    if (cache_folder_load(&cache->folder, key, &build)) {
        build.id = id;
        outbox_put(&cache->hits, build);
        return;
    }
    cache->misses = must_grow(cache->misses, cache->miss_count, sizeof *cache->misses);
    cache->misses[cache->miss_count] = (struct miss){id, key};
    cache->inner->submit(cache->inner, cache->miss_count++, variant);
}

static bool collect(struct builder *builder, struct build *build) {
    struct cache_builder *cache = (struct cache_builder *)builder;
    if (outbox_take(&cache->hits, build))
        return true;
    if (!cache->inner->collect(cache->inner, build))
        return false;
    const struct miss *miss = &cache->misses[build->id];
    if (!build->transient)
        cache_folder_store(&cache->folder, miss->key, build);
    build->id = miss->id;
    return true;
}

static void destroy(struct builder *builder) {
    struct cache_builder *cache = (struct cache_builder *)builder;
    cache->inner->destroy(cache->inner);
    outbox_close(&cache->hits);
    free(cache->folder.path);
    free(cache->misses);
    free(cache);
}

struct builder *cache_builder_create(struct builder *inner, const char *folder,
                                     struct hash fingerprint, const char *arch,
                                     uint64_t max_bytes) {
    struct outbox hits;
    struct error ignored;
    if (!outbox_open(&hits, &ignored))
        return inner;
    outbox_watch(&hits, inner->fd);
    struct hasher hasher;
    hasher_start(&hasher, "cache of gpu-tuned " GPU_TUNED_VERSION);
    hasher_add_hash(&hasher, fingerprint);
    hasher_add_text(&hasher, arch);
    struct cache_builder *cache = must_calloc(1, sizeof *cache);
    *cache = (struct cache_builder){
        .builder = {inner->parallelism, hits.fd, submit, collect, destroy},
        .inner = inner,
        .hits = hits,
        .folder = {must(strdup(folder)), max_bytes},
        .base = hasher_finish(&hasher),
    };
    return &cache->builder;
}
