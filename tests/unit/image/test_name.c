#include <stdlib.h>

#include "core/alloc.h"
#include "core/image/compile_log.h"
#include "core/image/name.h"
#include "proto/buffer.h"
#include "tests/unit/proto/testing.h"

#define DEPOSIT "_ZN6plasma7depositIdNS_4CellILi8ELi8ELi4EEEEEvPT_PKS3_i"

static void assert_name(char *name, const char *expected) {
    assert_string_equal(name, expected);
    free(name);
}

static struct buffer long_symbol(void) {
    struct buffer symbol = {0};
    struct error error;
    assert_true(buffer_read_file(&symbol, LONG_NAME_FILE, 1 << 16, &error));
    symbol.data[strcspn(symbol.data, "\n")] = '\0';
    return symbol;
}

TEST(a_symbol_has_a_full_and_a_plain_name) {
    assert_name(name_demangle("_Z5saxpyPfi"), "saxpy(float*, int)");
    assert_name(name_plain(DEPOSIT), "plasma::deposit<double, plasma::Cell<8, 8, 4>>");
    assert_name(name_plain("_ZN35_GLOBAL__N__da34b9d1_4_s_cu_weights4anonEPi"), "anon");
    assert_name(name_plain("__nv_static_16__f4510a67_4_a_cu__Z4fillPf"), "fill");
    assert_name(name_demangle("saxpy"), "saxpy");
    assert_name(name_demangle("_Znonsense"), "_Znonsense");
    assert_name(name_short("a\nb\xff"), "a?b?");
}

TEST(a_huge_name_is_one_readable_line_and_whole_on_request) {
    struct buffer symbol = long_symbol();
    char *whole = name_demangle(symbol.data), *brief = name_short(symbol.data);
    char *plain = name_plain(symbol.data);
    assert_in_range(strlen(whole), 15000, 16000);
    assert_in_range(strlen(brief), 1, NAME_SHORT_WIDTH);
    assert_contains(brief, "cudaKernel<");
    assert_contains(brief, "KernelMoveAndMarkParticles");
    assert_int_equal(name_match(plain, symbol.data), NAME_EQUAL);
    assert_int_equal(name_match(whole, symbol.data), NAME_EQUAL);
    free(whole);
    free(plain);
    free(brief);
    buffer_clear(&symbol);
}

// Each parameter is a pair of the one before, so the name doubles 34 times. In an empty pack
// expansion it takes the time without printing anything.
TEST(a_name_that_explodes_is_left_mangled) {
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    for (int silent = 0; silent <= 1; silent++) {
        struct buffer symbol = {0};
        buffer_printf(&symbol, "_Z1f%s1aI1bIiiE", silent ? "Dp" : "");
        for (int i = 1; i < 35; i++)
            buffer_printf(&symbol, "S0_IS%c_S%c_E", digits[i], digits[i]);
        buffer_printf(&symbol, "E");
        assert_name(name_demangle(symbol.data), symbol.data);
        buffer_clear(&symbol);
    }
}

TEST(the_deepest_nesting_does_not_overflow_the_stack) {
    for (const char *code = "PIJNX"; *code; code++) {
        char *symbol = must_calloc(NAME_MAX_MANGLED + 1, 1);
        memset(symbol, *code, NAME_MAX_MANGLED);
        memcpy(symbol, "_Z1fI", sizeof "_Z1fI" - 1);
        assert_name(name_demangle(symbol), symbol);
        free(symbol);
    }
}

TEST(names_match_however_they_are_spelt) {
    static const struct {
        const char *wanted, *symbol;
        enum name_match match;
    } cases[] = {
        {DEPOSIT, DEPOSIT, NAME_EXACT},
        {"plasma::deposit<double, plasma::Cell<8, 8, 4>>", DEPOSIT, NAME_EQUAL},
        {"&::plasma::deposit< double,::plasma::Cell<(int)8,0x8,4u> >", DEPOSIT, NAME_EQUAL},
        {"void plasma::deposit<double, plasma::Cell<8,8,4>>(double *, const double *, int)",
         DEPOSIT, NAME_EQUAL},
        {"plasma::deposit", DEPOSIT, NAME_PARTIAL},
        {"plasma::deposit<double>", DEPOSIT, NAME_PARTIAL},
        {"deposit<double, Cell<8, 8, 4>>", DEPOSIT, NAME_UNSCOPED},
        {"plasma::deposit<double, plasma::Cell<8, 8, 2>>", DEPOSIT, NAME_OTHER_INSTANCE},
        {"deposit<float>", DEPOSIT, NAME_OTHER_INSTANCE},
        {"plasma", DEPOSIT, NAME_DIFFERS},
        {"other::deposit", DEPOSIT, NAME_DIFFERS},
        {"depos", DEPOSIT, NAME_DIFFERS},
        {"", DEPOSIT, NAME_DIFFERS},
        {"k<unsigned, 1, -3>", "_Z1kIjLb1ELsn3EEvv", NAME_EQUAL},
        {"k<std::uint32_t, true, -3>", "_Z1kIjLb1ELsn3EEvv", NAME_EQUAL},
        {"k<int, true, -3>", "_Z1kIjLb1ELsn3EEvv", NAME_OTHER_INSTANCE},
        {"k<unsigned, true, 3>", "_Z1kIjLb1ELsn3EEvv", NAME_OTHER_INSTANCE},
        {"k<long unsigned int>", "_Z1kImEvv", NAME_EQUAL},
        {"k<long>", "_Z1kIxEvv", NAME_OTHER_INSTANCE},
        {"k<half>", "_Z1kI6__halfEvv", NAME_EQUAL},
        {"saxpy(float*, int)", "_Z5saxpyPfi", NAME_EQUAL},
        {"saxpy(double*, int)", "_Z5saxpyPfi", NAME_OTHER_INSTANCE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (name_match(cases[i].wanted, cases[i].symbol) != cases[i].match)
            fail_msg("%s: %d", cases[i].wanted, name_match(cases[i].wanted, cases[i].symbol));
}

TEST(a_shared_overflow_is_told_in_decimal_under_a_short_name) {
    struct buffer symbol = long_symbol();
    char *log =
        must_format("ptxas info : 0 bytes gmem\nptxas error   : Entry function '%s' uses too "
                    "much shared data (0xd800 bytes, 0xc000 max)\n",
                    symbol.data);
    struct compile_failure failure = compile_log_explain(log);
    assert_int_equal(failure.shared_used, 55296);
    assert_int_equal(failure.shared_allowed, 49152);
    assert_contains(failure.reason, "KernelMoveAndMarkParticles");
    assert_contains(failure.reason, "55296 bytes of static shared memory, and the limit is 49152");
    free(log);
    buffer_clear(&symbol);
}

TEST(any_other_log_gives_its_first_error) {
    static const char *const cases[][2] = {
        {"a.cu(1): warning #177-D: unused\na.cu(3): error: identifier \"BX\" is undefined\r\n  BX\n"
         "a.cu(4): error: expected a \";\"\n2 errors detected in the compilation of \"a.cu\".\n",
         "a.cu(3): error: identifier \"BX\" is undefined (and 1 more)"},
        {"ptxas fatal   : Unresolved extern function '_Z6helperf'\n",
         "ptxas fatal : Unresolved extern function 'helper'"},
        {"\nthe compiler ran out of time\n", "the compiler ran out of time"},
        {"", "the compiler failed and printed nothing"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct compile_failure failure = compile_log_explain(cases[i][0]);
        assert_string_equal(failure.reason, cases[i][1]);
        assert_int_equal(failure.shared_used, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_symbol_has_a_full_and_a_plain_name),
        cmocka_unit_test(a_huge_name_is_one_readable_line_and_whole_on_request),
        cmocka_unit_test(a_name_that_explodes_is_left_mangled),
        cmocka_unit_test(the_deepest_nesting_does_not_overflow_the_stack),
        cmocka_unit_test(names_match_however_they_are_spelt),
        cmocka_unit_test(a_shared_overflow_is_told_in_decimal_under_a_short_name),
        cmocka_unit_test(any_other_log_gives_its_first_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
