#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/store_file.h"
#include "daemon/store/file.h"
#include "daemon/store/schema.h"
#include "daemon/store/tuning.h"
#include "proto/buffer.h"
#include "tests/unit/store/fixture.h"

static struct hash file_hash(struct fixture *f) {
    struct buffer bytes = {0};
    assert_true(buffer_read_file(&bytes, f->path, SIZE_MAX, &f->error));
    struct hash hash = hash_bytes(bytes.data, bytes.size);
    buffer_clear(&bytes);
    return hash;
}

static void assert_refused_and_kept(struct fixture *f, const char *words) {
    struct hash before = file_hash(f);
    fixture_open(f);
    assert_failed(f, f->store, ERROR_STORE, words);
    assert_non_null(strstr(f->error.message, f->path));
    assert_true(hash_equal(before, file_hash(f)));
}

static void overwrite(struct fixture *f, off_t offset) {
    char garbage[4096];
    memset(garbage, 'x', sizeof garbage);
    int fd = open(f->path, O_WRONLY);
    assert_int_equal(pwrite(fd, garbage, sizeof garbage, offset), sizeof garbage);
    close(fd);
}

static void start_afresh(struct fixture *f) {
    fixture_close(f);
    assert_int_equal(unlink(f->path), 0);
}

static void a_new_store_is_private_and_marked_as_ours(void **state) {
    struct fixture *f = *state;
    struct stat status;
    assert_int_equal(stat(f->path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(fixture_sql(f, "PRAGMA application_id"), STORE_FILE_APPLICATION);
    assert_int_equal(fixture_sql(f, "PRAGMA user_version"), STORE_FILE_VERSION);
}

static void a_version_1_store_opens_with_all_that_it_held(void **state) {
    struct fixture *f = *state;
    struct buffer sql = {0};
    start_afresh(f);
    assert_true(buffer_read_file(&sql, VERSION_1_SQL, SIZE_MAX, &f->error));
    fixture_sql(f, sql.data);
    buffer_clear(&sql);
    assert_true(fixture_open(f));
    json_t *hit = lookup(f, ALICE, "d", true);
    assert_int_equal(integer_at(hit, "best.block.0"), 96);
    json_t *id = parse(f, "{'id':'%s'}", text_at(hit, "id"));
    assert_int_equal(json_array_size(at(call(f, ALICE, "Show", id), "result.candidates")), 3);
    assert_string_equal(text_at(call(f, ALICE, "GetImage", id), "image"), "AAE=");
    json_t *miss = find(f, (struct store_query){ALICE, key(f, 2)});
    assert_int_equal(json_array_size(at(miss, "trials")), 1);
    assert_int_equal(json_array_size(at(miss, "related")), 2);
    assert_string_equal(text_at(save(f, ALICE, sample(f, 1, 64, "")), "result.id"),
                        text_at(hit, "id"));
    assert_int_equal(integer_at(describe(f, ALICE), "own.rows"), 2);
}

static bool migrate(struct fixture *f, const char *second, const char *third) {
    const char *steps[STORE_FILE_VERSION + 2] = {[STORE_FILE_VERSION] = second, third};
    struct database db = {0};
    assert_true(file_open(&db, f->path, &f->error));
    database_begin(&db, TRANSACTION_DURABLE);
    schema_apply(&db, steps, STORE_FILE_VERSION + 2);
    bool ok = database_end(&db, true, &f->error);
    database_close(&db);
    return ok;
}

static void a_migration_applies_all_missing_steps_or_none(void **state) {
    struct fixture *f = *state;
    const char *add = "ALTER TABLE results ADD COLUMN note";
    fill(f, ALICE, 1, 3);
    assert_false(migrate(f, add, "DELETE FROM results; nonsense"));
    assert_int_equal(fixture_sql(f, "PRAGMA user_version"), STORE_FILE_VERSION);
    assert_true(migrate(f, add, "UPDATE results SET note = 2"));
    assert_int_equal(fixture_sql(f, "PRAGMA user_version"), STORE_FILE_VERSION + 2);
    assert_int_equal(fixture_sql(f, "SELECT sum(note) FROM results"), 6);
}

static void a_newer_store_is_refused_and_kept(void **state) {
    struct fixture *f = *state;
    fixture_sql(f, "PRAGMA user_version = 99");
    assert_failed(f, save(f, ALICE, sample(f, 1, 32, "")), ERROR_STORE, "version 99");
    fixture_close(f);
    assert_refused_and_kept(f, "newer gpu-tuned");
}

static void another_programs_database_is_refused_and_kept(void **state) {
    struct fixture *f = *state;
    start_afresh(f);
    fixture_sql(f, "CREATE TABLE letters (text)");
    assert_refused_and_kept(f, "another program's");
}

static void a_damaged_or_truncated_store_is_refused_and_kept(void **state) {
    struct fixture *f = *state;
    fill(f, ALICE, 1, 50);
    fixture_close(f);
    assert_int_equal(truncate(f->path, 40960), 0);
    assert_refused_and_kept(f, "damaged");
    overwrite(f, 0);
    assert_refused_and_kept(f, "damaged");
}

static void damage_that_is_met_later_is_an_error_and_no_answer(void **state) {
    struct fixture *f = *state;
    fill(f, ALICE, 1, 2);
    fixture_sql(f, "UPDATE details SET candidates = '[{' WHERE number = 1");
    assert_failed(f, find(f, (struct store_query){ALICE, key(f, 1)}), ERROR_STORE, "damaged");
    assert_int_equal(winner(f, ALICE, 2), 64);
    int64_t page = fixture_sql(f, "SELECT rootpage FROM sqlite_master WHERE name = 'results'");
    fixture_close(f);
    overwrite(f, (page - 1) * 4096);
    assert_true(fixture_open(f));
    assert_failed(f, call(f, ALICE, "List", NULL), ERROR_STORE, "damaged");
    assert_non_null(strstr(text_at(describe(f, ALICE), "problem"), "damaged"));
}

static void a_full_disk_fails_the_write_and_loses_nothing(void **state) {
    struct fixture *f = *state;
    static char image[1 << 20];
    save(f, ALICE, sample(f, 1, 32, ""));
    struct database db = {0};
    assert_true(file_open(&db, f->path, &f->error));
    database_script(&db, "PRAGMA max_page_count = 1");
    json_t *saved = tuning_save(&db, ALICE, sample(f, 1, 64, ""), parse(f, "{}"),
                                (struct mapping){image, sizeof image}, &f->error);
    database_close(&db);
    assert_failed(f, saved, ERROR_STORE, "is full");
    assert_int_equal(winner(f, ALICE, 1), 32);
}

static void a_limit_on_file_size_reads_as_a_full_disk_until_it_is_lifted(void **state) {
    struct fixture *f = *state;
    struct rlimit before;
    save(f, ALICE, sample(f, 1, 32, ""));
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, before.rlim_max});
    json_t *saved = save(f, ALICE, sample(f, 2, 32, ""));
    struct error error = f->error;
    json_t *found = find(f, (struct store_query){ALICE, key(f, 1), .digest = "new"});
    setrlimit(RLIMIT_FSIZE, &before);
    f->error = error;
    assert_failed(f, saved, ERROR_STORE, "is full");
    assert_non_null(at(found, "result"));
    assert_non_null(save(f, ALICE, sample(f, 2, 32, "")));
    assert_null(at(describe(f, ALICE), "problem"));
}

static void a_missing_folder_is_named(void **state) {
    struct fixture *f = *state;
    assert_failed(f, store_open(&f->loop, "/nonexistent/store.db", &f->limits, &f->error),
                  ERROR_STORE, "/nonexistent/store.db: No such file");
}

static void only_known_local_file_systems_get_a_write_ahead_log(void **state) {
    (void)state;
    assert_true(file_system_is_local(EXT4_SUPER_MAGIC));
    assert_true(file_system_is_local(BTRFS_SUPER_MAGIC));
    assert_false(file_system_is_local(NFS_SUPER_MAGIC));
    assert_false(file_system_is_local(0x0bd00bd0)); // Lustre
}

static void a_store_keeps_its_results_when_its_journal_changes(void **state) {
    struct fixture *f = *state;
    const char *journals[] = {"wal", "rollback", "wal"};
    for (int i = 0; i < 3; i++) {
        setenv("GPU_TUNED_JOURNAL", journals[i], 1);
        assert_true(fixture_open(f));
        find(f, (struct store_query){ALICE, key(f, i), .digest = journals[i]});
        save(f, ALICE, sample(f, i, 32, ""));
        assert_non_null(lookup(f, ALICE, journals[i], true));
        assert_string_equal(text_at(describe(f, ALICE), "journal"), journals[i]);
        assert_int_equal(integer_at(describe(f, ALICE), "results"), i + 1);
    }
}

static void a_lookup_never_waits_for_a_writer(void **state) {
    struct fixture *f = *state;
    find(f, (struct store_query){ALICE, key(f, 1), .digest = "d"});
    save(f, ALICE, sample(f, 1, 32, ""));
    for (int wal = 0; wal < 2; wal++) {
        setenv("GPU_TUNED_JOURNAL", wal ? "wal" : "rollback", 1);
        assert_true(fixture_open(f));
        sqlite3 *other;
        sqlite3_open(f->path, &other);
        assert_int_equal(sqlite3_exec(other, "BEGIN EXCLUSIVE", NULL, NULL, NULL), SQLITE_OK);
        assert_int_equal(lookup(f, ALICE, "d", true) != NULL, wal);
        sqlite3_close(other);
        assert_non_null(lookup(f, ALICE, "d", true));
    }
}

static void closing_finishes_what_is_queued(void **state) {
    struct fixture *f = *state;
    for (int i = 0; i < 5; i++)
        store_save(f->store, ALICE, json_deep_copy(sample(f, i, 32, "")), json_object(), -1, NULL,
                   NULL);
    assert_true(fixture_open(f));
    assert_int_equal(integer_at(describe(f, ALICE), "results"), 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_new_store_is_private_and_marked_as_ours),
        STORE_TEST(a_version_1_store_opens_with_all_that_it_held),
        STORE_TEST(a_migration_applies_all_missing_steps_or_none),
        STORE_TEST(a_newer_store_is_refused_and_kept),
        STORE_TEST(another_programs_database_is_refused_and_kept),
        STORE_TEST(a_damaged_or_truncated_store_is_refused_and_kept),
        STORE_TEST(damage_that_is_met_later_is_an_error_and_no_answer),
        STORE_TEST(a_full_disk_fails_the_write_and_loses_nothing),
        STORE_TEST(a_limit_on_file_size_reads_as_a_full_disk_until_it_is_lifted),
        STORE_TEST(a_missing_folder_is_named),
        STORE_TEST(only_known_local_file_systems_get_a_write_ahead_log),
        STORE_TEST(a_store_keeps_its_results_when_its_journal_changes),
        STORE_TEST(a_lookup_never_waits_for_a_writer),
        STORE_TEST(closing_finishes_what_is_queued),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
