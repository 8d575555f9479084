/* Every kernel in portable C. Each file that includes this gets a copy for its own instruction set.
 */
#ifndef SF_KERNELS_GENERIC_SET_H
#define SF_KERNELS_GENERIC_SET_H

#include "kernels/generic/cells.h"
#include "kernels/generic/columns.h"
#include "kernels/generic/compress.h"
#include "kernels/generic/csv.h"
#include "kernels/generic/digest.h"
#include "kernels/generic/digits.h"
#include "kernels/generic/elementwise.h"
#include "kernels/generic/extended.h"
#include "kernels/generic/families.h"
#include "kernels/generic/gram.h"
#include "kernels/generic/grouped.h"
#include "kernels/generic/halves.h"
#include "kernels/generic/keys.h"
#include "kernels/generic/limbs.h"
#include "kernels/generic/moments.h"
#include "kernels/generic/products.h"
#include "kernels/generic/sparse.h"
#include "kernels/generic/transpose.h"
#include "kernels/generic/trees/bin.h"
#include "kernels/generic/trees/gradients.h"
#include "kernels/generic/trees/histogram.h"
#include "kernels/generic/trees/partition.h"
#include "kernels/generic/trees/sampling.h"
#include "kernels/generic/trees/shap.h"
#include "kernels/generic/trees/splits.h"
#include "kernels/generic/trees/walk.h"

static inline sf_kernels generic_set(void)
{
    return (sf_kernels){
        .transpose = generic_transpose,
        .widen_halves = generic_widen_halves,
        .elementwise = generic_elementwise,
        .choose = generic_choose,
        .compress = generic_compress,
        .row_keys = generic_row_keys,
        .digest = generic_digest,
        .moments = generic_moments,
        .weighted_moments = generic_weighted_moments,
        .grouped_moments = generic_grouped_moments,
        .add_limbs = generic_add_limbs,
        .settle_limbs = generic_settle_limbs,
        .describe_cells = generic_describe_cells,
        .bucket_keys = generic_bucket_keys,
        .cut_buckets = generic_cut_buckets,
        .count_fine_bins = generic_count_fine_bins,
        .sift = generic_sift,
        .even_bins = generic_even_bins,
        .find_classes = generic_find_classes,
        .regular_bins = generic_regular_bins,
        .index_cells = generic_index_cells,
        .size_range = generic_size_range,
        .add_digits = generic_add_digits,
        .sum_sizes = generic_sum_sizes,
        .track_largest = generic_track_largest,
        .centre = generic_centre,
        .gram = generic_gram,
        .subtract_panels = generic_subtract_panels,
        .add_multiple = generic_add_multiple,
        .long_dot = generic_long_dot,
        .add_products = generic_add_products,
        .add_dense_products = generic_add_dense_products,
        .pair_dot = generic_pair_dot,
        .add_columns = generic_add_columns,
        .dot_columns = generic_dot_columns,
        .weigh_margins = generic_weigh_margins,
        .bin = generic_bin,
        .bin_by_few = generic_bin_by_few,
        .evaluate = generic_evaluate,
        .enter_rows = generic_enter_rows,
        .enter_counted = generic_enter_counted,
        .draw_rows = generic_draw_rows,
        .stage_packed = generic_stage_packed,
        .stage_wide = generic_stage_wide,
        .stage_joint = generic_stage_joint,
        .histogram = generic_histogram,
        .sparse = generic_sparse,
        .unpack = generic_unpack,
        .accumulate = generic_accumulate,
        .expand = generic_expand,
        .subtract = generic_subtract,
        .screen_cuts = generic_screen_cuts,
        .screen_packed = generic_screen_packed,
        .scan_cuts = generic_scan_cuts,
        .partition = generic_partition,
        .compare_bins = generic_compare_bins,
        .look_up_bins = generic_look_up_bins,
        .label = generic_label,
        .widen_labels = generic_widen_labels,
        .shap = generic_shap,
        .cut_cells = generic_cut_cells,
        .read_integers = generic_read_integers,
        .read_decimals = generic_read_decimals,
    };
}

#endif
