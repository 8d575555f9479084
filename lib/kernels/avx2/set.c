#include "kernels/generic/set.h"
#include "kernels/sets.h"

sf_kernels sf_kernels_avx2(void)
{
    sf_kernels set = generic_set();
    set.transpose = sf_transpose_avx2;
    set.widen_halves = sf_widen_halves_avx2;
    set.sift = sf_sift_avx2;
    set.even_bins = sf_even_bins_avx2;
    set.moments = sf_moments_avx2;
    set.find_classes = sf_find_classes_avx2;
    set.choose = sf_choose_avx2;
    set.compress = sf_compress_avx2;
    set.digest = sf_digest_avx2;
    set.add_limbs = sf_add_limbs_avx2;
    set.add_digits = sf_add_digits_avx2;
    set.gram = sf_gram_avx2;
    set.subtract_panels = sf_subtract_panels_avx2;
    set.bin = sf_bin_avx2;
    set.partition = sf_partition_avx2;
    set.screen_cuts = sf_screen_cuts_avx2;
    set.compare_bins = sf_compare_bins_avx2;
    set.look_up_bins = sf_look_up_bins_avx2;
    set.cut_cells = sf_cut_cells_avx2;
    set.read_decimals = sf_read_decimals_avx2;
    return set;
}
