/* Pickles come from users' files, so damaged ones must be refused without harm. */
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "support/check.h"
#include "table/foreign/pandas.h"

#define SAMPLE(bytes) bytes, sizeof(bytes) - 1

/* ['é\\', ('a', -2), 1.5, True, None, 2**40, 'é\\'] by Python 3, and as Python 2 wrote its str. */
static const struct {
    const char *bytes;
    size_t size;
} samples[] = {
    {SAMPLE(
        "(lp0\nV\xe9\\u005c\np1\na(Va\np2\nI-2\ntp3\naF1.5\naI01\naNaL1099511627776L\nag1\na.")},
    {SAMPLE(
        "(lp1\nS'\\xc3\\xa9\\\\'\np2\na(S'a'\nI-2\ntp3\naF1.5\naI01\naNaI1099511627776\nag2\na.")},
    {SAMPLE("\x80\x04\x95\x2d\0\0\0\0\0\0\0]\x94(\x8c\x03é\\\x94\x8c\x01"
            "a\x94J\xfe\xff\xff\xff\x86\x94G?\xf8\0\0\0\0\0\0\x88N\x8a\x06\0\0\0\0\0\x01h\x01"
            "e.")},
};

/* Reads from a copy of the exact size, so that a sanitizer sees any overrun. */
static bool read_labels(const char *bytes, size_t size, sf_strings *labels)
{
    char *copy = sf_copy(bytes, size, 1);
    sf_pickle pickle = sf_pickle_read(copy, size);
    const bool read = sf_pandas_add_labels(pickle.value, labels);
    sf_pickle_clear(&pickle);
    free(copy);
    return read;
}

static bool is_read(const char *bytes, size_t size)
{
    sf_strings labels = {0};
    const bool read = read_labels(bytes, size, &labels);
    sf_strings_clear(&labels);
    return read;
}

static void every_protocol_gives_the_same_labels(void **state)
{
    (void)state;
    for (size_t i = 0; i < SF_COUNT(samples); i++) {
        sf_strings labels = {0};
        assert_true(read_labels(samples[i].bytes, samples[i].size, &labels));
        char *listed = sf_strings_join(&labels, 9);
        assert_string_equal(listed, "é\\, a_-2, 1.5, True, None, 1099511627776, é\\");
        free(listed);
        sf_strings_clear(&labels);
    }
}

static void a_pickle_that_is_cut_short_is_refused(void **state)
{
    (void)state;
    for (size_t i = 0; i < SF_COUNT(samples); i++)
        for (size_t size = 0; size < samples[i].size; size++)
            assert_false(is_read(samples[i].bytes, size));
}

static void changed_bytes_give_labels_or_a_refusal(void **state)
{
    (void)state;
    enum { TRIALS = 30000 };
    size_t read = 0;
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        const size_t size = samples[trial % 3].size;
        char *bytes = sf_copy(samples[trial % 3].bytes, size, 1);
        for (uint64_t k = 0; k < 2; k++)
            bytes[sf_random(trial, k) % size] = (char)(sf_random(trial, k) >> 56);
        read += is_read(bytes, size);
        free(bytes);
    }
    assert_in_range(read, 1, TRIALS / 2);
}

static void loops_depth_and_false_sizes_are_refused(void **state)
{
    (void)state;
    assert_false(is_read(SAMPLE("(lp0\ng0\na.")));
    assert_false(is_read(SAMPLE("]r\xff\xff\xff\xff.")));
    assert_false(is_read(SAMPLE("]\x8d\xff\xff\xff\xff\xff\xff\xff\x7f"
                                "a.")));
    enum { DEPTH = 500000 };
    char *deep = memset(sf_alloc(DEPTH, 1), 0x85, DEPTH);
    deep[0] = 'N', deep[DEPTH - 1] = '.';
    assert_false(is_read(deep, DEPTH));
    free(deep);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_protocol_gives_the_same_labels),
        cmocka_unit_test(a_pickle_that_is_cut_short_is_refused),
        cmocka_unit_test(changed_bytes_give_labels_or_a_refusal),
        cmocka_unit_test(loops_depth_and_false_sizes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
