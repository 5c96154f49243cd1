#include "proto/hash.h"
#include "tests/unit/proto/testing.h"

static const char abc[] = "bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319";

static struct hash of_parts(const char *purpose, const char *first, const char *second) {
    struct hasher hasher;
    hasher_start(&hasher, purpose);
    hasher_add_text(&hasher, first);
    hasher_add_text(&hasher, second);
    return hasher_finish(&hasher);
}

TEST(the_plain_digest_is_blake2b_256) {
    struct hash_text text = hash_format(hash_bytes("abc", 3));
    assert_string_equal(text.text, abc);
}

TEST(parts_and_purposes_do_not_run_together) {
    assert_true(hash_equal(of_parts("p", "ab", NULL), of_parts("p", "ab", "")));
    assert_false(hash_equal(of_parts("p", "ab", "c"), of_parts("p", "a", "bc")));
    assert_false(hash_equal(of_parts("p", "ab", "c"), of_parts("q", "ab", "c")));
}

TEST(only_a_whole_hash_parses) {
    struct hash hash;
    struct hash_text text = hash_format(hash_bytes("abc", 3));
    assert_true(hash_parse(abc, &hash));
    assert_true(hash_equal(hash, hash_bytes("abc", 3)));
    assert_false(hash_parse(abc + 2, &hash));
    assert_false(hash_parse(NULL, &hash));
    text.text[40] = 'g';
    assert_false(hash_parse(text.text, &hash));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_plain_digest_is_blake2b_256),
        cmocka_unit_test(parts_and_purposes_do_not_run_together),
        cmocka_unit_test(only_a_whole_hash_parses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
