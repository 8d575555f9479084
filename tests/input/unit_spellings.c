/* Texts that are one though their bytes differ: units, and Unicode's forms. */
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "core/memory.h"
#include "core/unicode.h"
#include "support/check.h"
#include "table/columns/units.h"

static void spellings_of_one_unit_are_the_same(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"days since 2000-1-1", "days since 2000-01-01 00:00:00"},
        {"Hours since 1900-01-01 00:00:0.0", "h since 1900-01-01T00:00:00Z"},
        {"seconds since 1970-01-01 00:00:00 UTC", "s since 1970-01-01 05:30 +05:30"},
        {"days since 2000-02-30 06:00", "days since 2000-02-30 00:00 -0600"},
        {"m/s", "meters second-1"},
        {"kg m**-2 s**-1", "kg/m^2/s"},
        {"W.m-2", "watts per m2"},
        {"km", "Kilometres"},
        {"1/s", "s-1"},
        {"1e-3 kg", "0.001 kilogram"},
        {"degree_north", "degrees_N"},
        {"mbar", "hPa"}};
    for (size_t i = 0; i < SF_COUNT(pairs); i++)
        if (!sf_units_are_same(pairs[i][0], pairs[i][1])) fail_msg("%s differs", pairs[i][0]);
}

static void different_units_are_not(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"days since 2000-1-1", "days since 2000-1-2"},
        {"days since 2000-1-1", "hours since 2000-1-1"},
        {"days since 2000-1-1", "days since 2000-1-1 12:00"},
        {"days since 2000-1-1 00:00 +1", "days since 2000-1-1 00:00 -1"},
        {"days since 2000-1-1 00:00 EST", "days since 2000-1-1"},
        {"days since launch", "days since landing"},
        {"days since 2000-1-1", "days"},
        {"m", "km"},
        {"mm", "Mm"},
        {"ms", "m s"},
        {"ms", "m"},
        {"m/s", "m s"},
        {"m2", "m3"},
        {"kg/kg", "mol/mol"},
        {"K", "degC"},
        {"degrees_north", "degrees_east"},
        {"10^3 m", "10^6 m"},
        {"1e3 m", "1e6 m"},
        {"kg/(m s)", "kg/m s"}};
    for (size_t i = 0; i < SF_COUNT(pairs); i++)
        if (sf_units_are_same(pairs[i][0], pairs[i][1])) fail_msg("%s is the same", pairs[i][0]);
}

static void the_quick_scan_passes_over_nothing_that_composes(void **state)
{
    (void)state;
    static const char *const starts[] = {"e", "α", "и", "ا", "ก", "か", "가"};
    for (size_t i = 0; i < SF_COUNT(starts); i++) {
        for (utf8proc_int32_t point = 1; point <= 0xffff; point++) {
            if (!utf8proc_codepoint_valid(point)) continue;
            utf8proc_uint8_t text[16] = {0};
            memcpy(text, starts[i], strlen(starts[i]));
            utf8proc_encode_char(point, text + strlen(starts[i]));
            char *ours = sf_unicode_compose((char *)text), *theirs = (char *)utf8proc_NFC(text);
            assert_string_equal(ours, theirs);
            free(theirs);
            free(ours);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_unit_are_the_same),
        cmocka_unit_test(different_units_are_not),
        cmocka_unit_test(the_quick_scan_passes_over_nothing_that_composes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
