/* Ranges, dictionaries and strings. */
#include "support/check.h"

#include <stdlib.h>

#include "core/bits.h"
#include "core/dictionary.h"
#include "core/ranges.h"

enum { UNIVERSE = 64 };

/* Also checks that the ranges are in order and apart. */
static uint64_t members_of(const sf_ranges *set)
{
    uint64_t members = 0;
    for (size_t i = 0; i < set->count; i++) {
        assert_true(set->items[i].begin < set->items[i].end);
        if (i > 0) assert_true(set->items[i - 1].end < set->items[i].begin);
        for (int64_t k = set->items[i].begin; k < set->items[i].end; k++)
            members |= UINT64_C(1) << k;
    }
    return members;
}

static sf_ranges random_set(uint64_t seed, uint64_t *members)
{
    sf_ranges set = {0};
    *members = 0;
    for (uint64_t i = 0; i < seed % 12; i++) {
        const int64_t begin = (int64_t)(sf_random(seed, 2 * i) % (UNIVERSE - 8));
        const sf_range range = {begin, begin + (int64_t)(sf_random(seed, 2 * i + 1) % 9)};
        sf_ranges_add(&set, range);
        for (int64_t k = range.begin; k < range.end; k++) *members |= UINT64_C(1) << k;
    }
    return set;
}

static void ranges_behave_as_a_set(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 500; seed++) {
        uint64_t members;
        sf_ranges set = random_set(seed, &members);
        sf_ranges gaps = sf_ranges_complement(&set, (sf_range){8, 40}),
                  common = sf_ranges_within(&set, (sf_range){8, 40});
        assert_int_equal(members_of(&set), members);
        assert_int_equal(members_of(&gaps), ~members & UINT64_C(0xffffffff00));
        assert_int_equal(members_of(&common), members & UINT64_C(0xffffffff00));
        assert_int_equal(sf_ranges_size(&set), __builtin_popcountll(members));
        sf_ranges_clear(&common);
        sf_ranges_clear(&gaps);
        sf_ranges_clear(&set);
    }
}

static void shares_are_even_and_cover_the_set_once(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 500; seed++) {
        uint64_t members, covered = 0;
        sf_ranges set = random_set(seed, &members);
        const int64_t parts = (int64_t)(seed % 7) + 1, size = sf_ranges_size(&set);
        for (int64_t part = 0; part < parts; part++) {
            sf_ranges share = {0};
            sf_ranges_add_share(&share, &set, (size_t)parts, (size_t)part);
            assert_in_range(sf_ranges_size(&share), size / parts, (size + parts - 1) / parts);
            assert_int_equal(members_of(&share) & covered, 0);
            covered |= members_of(&share);
            sf_ranges_clear(&share);
        }
        assert_int_equal(covered, members);
        sf_ranges_clear(&set);
    }
}

static void a_dictionary_numbers_words_in_order_of_arrival(void **state)
{
    (void)state;
    sf_dictionary words = {0};
    for (uint64_t round = 0; round < 2; round++)
        for (uint64_t i = 0; i < 5000; i++)
            assert_int_equal(sf_dictionary_add(&words, sf_word_of(&i, sizeof i)), i);
    assert_int_equal(sf_dictionary_find(&words, sf_word_of_text("absent")), SF_NOT_FOUND);
    assert_string_equal(
        sf_dictionary_word(&words, sf_dictionary_add(&words, sf_word_of("level!", 5))).bytes,
        "level");
    sf_dictionary_clear(&words);
}

/* Frees `actual`. */
static void assert_text(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    free(actual);
}

static void names_sort_naturally(void **state)
{
    (void)state;
    sf_strings names = sf_strings_split("part-10, part-2, part-02b, b, part-, part-1, a100, a99");
    sf_strings_sort(&names);
    assert_text(sf_strings_join(&names, 10),
                "a99, a100, b, part-, part-1, part-2, part-02b, part-10");
    assert_text(sf_strings_join(&names, 2), "a99, a100 and 6 more");
    assert_string_equal(sf_strings_nearest(&names, "Prat-10"), "part-10");
    assert_null(sf_strings_nearest(&names, "family"));
    sf_strings_clear(&names);
}

static void quotes_keep_commas_in_an_item(void **state)
{
    (void)state;
    sf_strings items = sf_strings_split(" \"a, b\" ,fixed acidity ,, it's,'x'");
    assert_int_equal(items.count, 4);
    assert_string_equal(items.items[0], "a, b");
    assert_string_equal(items.items[1], "fixed acidity");
    assert_string_equal(items.items[2], "it's");
    assert_string_equal(items.items[3], "x");
    sf_strings_clear(&items);
}

static void text_from_the_data_cannot_drive_a_terminal(void **state)
{
    (void)state;
    assert_text(sf_text_printable("Größe €"), "Größe €");
    assert_text(sf_text_printable("a\033[2J\n"), "a\\x1b[2J\\x0a");
    assert_text(sf_text_printable("\xc2\x9b \xff \xe2\x82"), "\\xc2\\x9b \\xff \\xe2\\x82");
    assert_text(sf_text_printable("a\xe2\x80\xae"), "a\\xe2\\x80\\xae");
}

static void a_double_is_written_briefly_and_reads_back(void **state)
{
    (void)state;
    assert_text(sf_format_double(0.1), "0.1");
    assert_text(sf_format_double(20180131), "20180131");
    assert_text(sf_format_double(0.1 + 0.2), "0.30000000000000004");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_behave_as_a_set),
        cmocka_unit_test(shares_are_even_and_cover_the_set_once),
        cmocka_unit_test(a_dictionary_numbers_words_in_order_of_arrival),
        cmocka_unit_test(names_sort_naturally),
        cmocka_unit_test(quotes_keep_commas_in_an_item),
        cmocka_unit_test(text_from_the_data_cannot_drive_a_terminal),
        cmocka_unit_test(a_double_is_written_briefly_and_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
