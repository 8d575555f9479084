/* Boxes of every filtered sample are decoded by the thread, and equal those of a plain copy. */
#include "support/check.h"

#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "store/hdf.h"
#include "table/dataset/elements.h"
#include "table/dataset/opening.h"

static sf_box random_box(const sf_dataset *dataset, uint64_t seed)
{
    sf_box box = {.rank = dataset->rank};
    for (int d = 0; d < box.rank; d++) {
        const uint64_t own = sf_random(seed, (uint64_t)d);
        const bool is_whole = own % 3 == 0;
        box.start[d] = is_whole ? 0 : sf_random(own, 0) % dataset->shape[d];
        const hsize_t left = dataset->shape[d] - box.start[d];
        box.count[d] = is_whole ? left : 1 + sf_random(own, 1) % left;
    }
    return box;
}

static void assert_same_elements(const sf_dataset *dataset, const char *a, const char *b,
                                 size_t count)
{
    if (dataset->members->cell.storage != SF_VARIABLE_TEXT) {
        assert_memory_equal(a, b, count * dataset->element_bytes);
        return;
    }
    for (size_t i = 0, length; i < count; i++)
        assert_string_equal(sf_cell_text(&dataset->members->cell, a + i * sizeof(char *), &length),
                            sf_cell_text(&dataset->members->cell, b + i * sizeof(char *), &length));
}

/* HDF5 reads the plain copy, and with our filters the dataset too. */
static void check_dataset(const sf_dataset *dataset, const sf_dataset *plain)
{
    assert_null(dataset->obstacle);
    assert_int_not_equal(dataset->access, SF_ACCESS_LIBRARY);
    sf_window_workspace workspace = {0};
    sf_texts texts = {0};
    sf_error error = {0};
    for (uint64_t seed = 0; seed < 40; seed++) {
        const sf_box box = random_box(dataset, seed);
        const size_t count = sf_box_size(&box);
        char *expected = sf_alloc(count, plain->element_bytes),
             *found = sf_alloc(count, plain->element_bytes);
        sf_dataset_fetch_box(plain, &box, expected, &error);
        sf_elements_adopt_texts(plain, expected, count, &texts);
        sf_elements_read(dataset, &box, &workspace, &texts, found, &error);
        assert_string_equal(error.message, "");
        assert_same_elements(dataset, found, expected, count);
        assert_int_equal(sf_dataset_fetch_box(dataset, &box, found, &error), SF_OK);
        sf_elements_adopt_texts(dataset, found, count, &texts);
        assert_same_elements(dataset, found, expected, count);
        free(found);
        free(expected);
    }
    sf_texts_clear(&texts);
    sf_window_workspace_clear(&workspace);
}

static void check_group(hid_t file, const char *path)
{
    const hid_t group = H5Gopen2(file, path, H5P_DEFAULT);
    sf_dataset plain = sf_dataset_open_array(group, "plain", "plain");
    sf_strings names = {0};
    assert_true(sf_hdf_list(group, &names) && names.count > 2);
    for (size_t i = 0; i < names.count; i++) {
        sf_dataset dataset = sf_dataset_open_array(group, names.items[i], names.items[i]);
        check_dataset(&dataset, &plain);
        sf_dataset_clear(&dataset);
    }
    sf_strings_clear(&names);
    sf_dataset_clear(&plain);
    sf_hdf_close(group);
}

static void boxes_of_any_rank_type_and_codec(void **state)
{
    (void)state;
    static const char *const groups[] = {"matrix", "records", "cube", "texts", "orders"};
    char *path = sf_format("%s/tests/input/samples/hdf5plugin.h5", getenv("SHARDFIT_SOURCE"));
    const hid_t file = sf_hdf_open(path, &(sf_error){0});
    assert_true(file >= 0);
    sf_filters_start();
    for (size_t i = 0; i < SF_COUNT(groups); i++) check_group(file, groups[i]);
    sf_hdf_close(file);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(boxes_of_any_rank_type_and_codec)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
