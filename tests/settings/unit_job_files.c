/* Job files: what they mean, how they may be typed, and what is refused. */
#include "support/check.h"

#include "core/memory.h"
#include "job/settings/description.h"
#include "job/settings/jobfile.h"
#include "linear/linear.h"
#include "quantiles/quantiles.h"
#include "stage/setting.h"
#include "trees/trees.h"

#define HEAD                                                                                       \
    "[job]\nstages = linear, trees\n[input]\nfiles = t\ntarget = y\n[output]\nfile = r.h5\n"

static sf_settings parse(const char *text, sf_error *error)
{
    sf_settings settings = sf_settings_defaults();
    if (sf_job_parse("job.ini", text, &settings, error) == SF_OK)
        sf_settings_complete(&settings, error);
    return settings;
}

/* The message by which the second job differs from the first, or "". */
static const char *difference(const char *before, const char *now, sf_error *error)
{
    *error = (sf_error){0};
    sf_settings old = parse(before, error), new = parse(now, error);
    assert_string_equal(error->message, "");
    sf_settings_compare(&old, &new, false, error);
    sf_settings_clear(&old);
    sf_settings_clear(&new);
    return error->message;
}

static void defaults_are_as_documented(void **state)
{
    (void)state;
    sf_error error = {0};
    sf_settings settings = parse(HEAD, &error);
    assert_int_equal(error.status, SF_OK);
    assert_string_equal(settings.checkpoint_folder, "r.h5.ckpt");
    assert_close(settings.checkpoint_interval, 600, 0);
    const sf_linear_settings *linear = sf_settings_of(&settings, &sf_linear_stage);
    assert_true(linear->intercept && linear->incomplete == SF_INCOMPLETE_DROP);
    const sf_tree_settings *trees = sf_settings_of(&settings, &sf_trees_stage);
    assert_true(trees->rounds == 100 && trees->max_depth == 6 && trees->bins == 256);
    assert_true(trees->learning_rate == 0.1 && trees->l2 == 1 && trees->objective == -1);
    assert_null(sf_settings_of(&settings, &sf_quantiles_stage));
    sf_settings_assign(&settings, "job.stages=quantiles", &error);
    const sf_quantile_settings *quantiles = sf_settings_of(&settings, &sf_quantiles_stage);
    assert_int_equal(quantiles->probabilities.count, 7);
    sf_settings_clear(&settings);
}

static void a_job_means_the_same_however_it_is_typed(void **state)
{
    (void)state;
    const char *clean = HEAD "[input]\nexclude = a b, c\n[trees]\nrounds = 1000\nl2 = "
                             "0.5\n[linear]\nintercept = false\n";
    const char *typed[] = {
        "\xef\xbb\xbf[JOB]\r\nStages = Trees,Linear,\r\n\r\n[ Input ]\r\nfiles=\"t\"\r\nTARGET: y "
        "; what to fit\r\n"
        "exclude = 'a b',c\r\n[output]\r\nfile = 'r.h5'\r\n[trees]\r\nrounds=1e3\r\nl2 = "
        ".50\r\n[linear]\r\nintercept = No",
        "# a title\r" HEAD
        "[input]\r  weight =   ; none\r  exclude =\r    a b ; the first\r\r    # a remark\r    c\r"
        "[trees]\r\trounds = \"1000\"\r\tl2 = 5e-1\r\tbins =\r[linear]\rintercept = "
        "0\r[stats]\r[quantiles]\rprobabilities = 0.3\r",
    };
    sf_error error;
    for (size_t i = 0; i < SF_COUNT(typed); i++) {
        assert_string_equal(difference(clean, typed[i], &error), "");
        assert_string_equal(difference(typed[i], clean, &error), "");
    }
}

static void mistakes_are_refused_with_their_line_and_a_remedy(void **state)
{
    (void)state;
    static const struct {
        const char *text, *message;
    } cases[] = {
        {HEAD "[trees]\nroundz = 3\n",
         "line 9: [trees] has no key 'roundz'; the nearest is 'rounds'"},
        {HEAD "[linear]\nsolver = newton\n", "[linear] has no key 'solver'; its keys are ridge,"},
        {HEAD "[trees]\ndepth = 3\n", "[trees] has no key 'depth'; the nearest is 'max_depth'"},
        {HEAD "[tree]\n", "line 8: there is no section [tree]; the nearest is [trees]"},
        {HEAD "[trees]\nridge = 1\n", "(but [linear] has)"},
        {HEAD "[trees]\nlearning_rate = 0,1\n", "line 9: [trees] learning_rate is '0,1': it takes "
                                                "one number, written with a decimal point"},
        {HEAD "[trees]\nrounds = 1.000\n", "a whole number without separators"},
        {HEAD "[trees]\nbins = 257\n", "at least 3 and at most 256"},
        {HEAD "[trees]\nl2 = nan\n", "it takes a number"},
        {HEAD "[trees]\nobjective = hinge\n", "'hinge' is not among squared, absolute"},
        {HEAD "[quantiles]\nprobabilities = 25, 50\n", "at most 1"},
        {HEAD "[linear]\nridge = 0,05\n", "numbers with decimal points"},
        {HEAD "[linear]\ngrid = 2x\n", "such as 2x2"},
        {HEAD "[checkpoint]\ninterval = 10\n", "a time with units"},
        {HEAD "[input]\nTarget = z\n", "line 9: [input] target is set twice"},
        {HEAD "[validation]\nfiles = v\nfraction = 0.1\n", "files, fraction, where and folds"},
        {"My job\n" HEAD, "line 1: this is neither"},
        {"stages = stats\n", "line 1: 'stages' comes before any [section]"},
        {"[job]\nstages = stats\n", "[input] files is required"},
        {"[job]\nstages = trees\n[input]\nfiles = t\n[output]\nfile = r\n",
         "[input] target is required"},
    };
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        sf_error error = {0};
        sf_settings settings = parse(cases[i].text, &error);
        assert_int_equal(error.status, SF_INVALID);
        assert_contains(error.message, cases[i].message);
        sf_settings_clear(&settings);
    }
}

static void only_more_rounds_and_the_layout_may_differ_between_attempts(void **state)
{
    (void)state;
    sf_error error;
    assert_string_equal(
        difference(
            HEAD, HEAD "[trees]\nrounds = 1000\n[linear]\ngrid = 2x3\n[checkpoint]\ninterval = 0\n",
            &error),
        "");
    assert_string_equal(difference(HEAD, HEAD "[trees]\nrounds = 99\n", &error),
                        "[trees] rounds was '100' and is now '99'");
    assert_string_equal(difference(HEAD, HEAD "[linear]\nridge = 2\n", &error),
                        "[linear] ridge was '0' and is now '2'");
}

static void recorded_settings_read_back_the_same(void **state)
{
    (void)state;
    sf_error error = {0};
    sf_settings settings =
        parse(HEAD "[input]\nfeatures = \"a, b\", ' c', 'say \"d\", e'\nmissing = -999, mag_*:99\n"
                   "[trees]\nobjective = logistic\nl1 = 0.30000000000000004\n",
              &error);
    sf_settings copy = sf_settings_defaults();
    sf_strings recorded = sf_settings_describe(&settings);
    for (size_t i = 0; i < recorded.count; i++)
        sf_settings_assign(&copy, recorded.items[i], &error);
    assert_int_equal(sf_settings_compare(&copy, &settings, false, &error), SF_OK);
    assert_int_equal(copy.selection.features.count, 3);
    assert_string_equal(copy.selection.features.items[2], "say \"d\", e");
    const sf_tree_settings *trees = sf_settings_of(&copy, &sf_trees_stage);
    assert_close(trees->l1, 0.1 + 0.2, 0);
    sf_strings_clear(&recorded);
    sf_settings_clear(&copy);
    sf_settings_clear(&settings);
}

static void quotes_and_spaces_outlast_being_recorded(void **state)
{
    (void)state;
    static const char *const jobs[] = {
        HEAD "[input]\nmissing = -999, ''gas\"'\n",
        HEAD "[input]\nid = 'a\", \"b'\", c\n",
        HEAD "[input]\npath = \"'a'\"\n",
        HEAD "[input]\npath = ' a '\n",
        HEAD "[input]\nfeatures = ,\n",
    };
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        sf_error error = {0};
        sf_settings settings = parse(jobs[i], &error), copy = sf_settings_defaults();
        sf_strings recorded = sf_settings_describe(&settings);
        for (size_t k = 0; k < recorded.count; k++)
            sf_settings_assign(&copy, recorded.items[k], &error);
        sf_settings_compare(&copy, &settings, false, &error);
        assert_string_equal(error.message, "");
        sf_strings_clear(&recorded);
        sf_settings_clear(&copy);
        sf_settings_clear(&settings);
    }
}

static void durations_add_their_parts(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double seconds;
    } cases[] = {
        {"3h50m", 13800}, {"0", 0}, {"1.5H", 5400}, {"2 days 10 min", 173400}, {"90s", 90}};
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        double seconds;
        assert_int_equal(sf_parse_duration(cases[i].text, &seconds, &(sf_error){0}), SF_OK);
        assert_close(seconds, cases[i].seconds, 0);
    }
    const char *const wrong[] = {"", "10", "1:30:00", "-5m", "5ms", "h"};
    for (size_t i = 0; i < SF_COUNT(wrong); i++)
        assert_int_equal(sf_parse_duration(wrong[i], &(double){0}, &(sf_error){0}), SF_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_as_documented),
        cmocka_unit_test(a_job_means_the_same_however_it_is_typed),
        cmocka_unit_test(mistakes_are_refused_with_their_line_and_a_remedy),
        cmocka_unit_test(only_more_rounds_and_the_layout_may_differ_between_attempts),
        cmocka_unit_test(recorded_settings_read_back_the_same),
        cmocka_unit_test(quotes_and_spaces_outlast_being_recorded),
        cmocka_unit_test(durations_add_their_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
