#include "kernels/generic/set.h"
#include "kernels/sets.h"

sf_kernels sf_kernels_avx512(void)
{
    sf_kernels set = generic_set();
    set.transpose = sf_transpose_avx512;
    set.widen_halves = sf_widen_halves_avx2;
    set.sift = sf_sift_avx512;
    set.find_classes = sf_find_classes_avx512;
    set.moments = sf_moments_avx512;
    set.weighted_moments = sf_weighted_moments_avx512;
    set.choose = sf_choose_avx512;
    set.compress = sf_compress_avx512;
    set.digest = sf_digest_avx512;
    set.add_dense_products = sf_add_dense_products_avx512;
    set.add_limbs = sf_add_limbs_avx512;
    set.add_digits = sf_add_digits_avx512;
    set.gram = sf_gram_avx512;
    set.subtract_panels = sf_subtract_panels_avx512;
    set.bin = sf_bin_avx512;
    set.accumulate = sf_accumulate_avx512;
    set.partition = sf_partition_avx512;
    set.screen_cuts = sf_screen_cuts_avx2;
    set.compare_bins = sf_compare_bins_avx512;
    set.look_up_bins = sf_look_up_bins_avx512;
    set.cut_cells = sf_cut_cells_avx512;
    set.read_integers = sf_read_integers_avx512;
    set.read_decimals = sf_read_decimals_avx512;
    return set;
}
