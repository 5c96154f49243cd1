// A store in a folder of its own, and calls that run the loop until they are answered.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "daemon/store/store.h"
#include "proto/hash.h"

enum {
    ADMIN = 0,
    ALICE = 1000,
    BOB = 1001
};

struct fixture {
    char folder[64], path[96];
    uv_loop_t loop;
    struct store *store;
    struct store_limits limits;
    const char *driver;
    json_t *kept;       // all that the functions below return: it lives as long as the test
    struct error error; // of the last call
};

int fixture_setup(void **state);
int fixture_teardown(void **state);
#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_setup, fixture_teardown)

void fixture_close(struct fixture *f);
// Closes the store if it is open, and opens it with the present `limits`.
bool fixture_open(struct fixture *f);
// On a connection of its own. Returns the first column of the last row.
int64_t fixture_sql(struct fixture *f, const char *sql);

// JSON from a format in which ' stands for ".
json_t *parse(struct fixture *f, const char *format, ...) __attribute__((format(printf, 2, 3)));
// A member by a path such as "result.best.time_us" or "results.0.id", or NULL.
json_t *at(const json_t *json, const char *path);
const char *text_at(const json_t *json, const char *path);
int64_t integer_at(const json_t *json, const char *path);

// A key that stays valid for the test.
const char *key(struct fixture *f, int number);
// A clean, settled result, whose winner is `block`, with `changes` laid over it.
json_t *sample(struct fixture *f, int number, int block, const char *changes);

// Each returns the answer, or NULL with `error` set.
json_t *save(struct fixture *f, int64_t user, json_t *result);
json_t *save_with_image(struct fixture *f, int64_t user, json_t *result, const void *image,
                        size_t size);
json_t *find(struct fixture *f, struct store_query query);
json_t *add_trials(struct fixture *f, int64_t user, const char *key, json_t *candidates);
json_t *describe(struct fixture *f, int64_t user);
json_t *lookup(struct fixture *f, int64_t user, const char *digest, bool settled);
json_t *call(struct fixture *f, int64_t user, const char *method, json_t *parameters);
// An array of all replies.
json_t *stream(struct fixture *f, int64_t user, const char *method, json_t *parameters);
json_t *import(struct fixture *f, int64_t user, const json_t *records, bool publish);
// Imports results with the keys from `first` on.
void fill(struct fixture *f, int64_t user, int first, int count);

// The winner that the user gets for the key, or 0.
int64_t winner(struct fixture *f, int64_t user, int number);
// A store_done that keeps its answer in the fixture's `kept`, as the last element.
void keep_answer(void *context, json_t *answer, const struct error *error);
void assert_failed(struct fixture *f, const void *answer, enum error_kind kind, const char *words);
