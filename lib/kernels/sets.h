/* The parts from which sf_kernels_select builds a set. */
#ifndef SF_KERNELS_SETS_H
#define SF_KERNELS_SETS_H

#include "kernels/kernels.h"

sf_kernels sf_kernels_portable(void);
sf_kernels sf_kernels_avx2(void);
sf_kernels sf_kernels_avx512(void);

void sf_transpose_avx2(sf_row_major from, sf_column_major to);
void sf_transpose_avx512(sf_row_major from, sf_column_major to);
void sf_widen_halves_avx2(const char *halves, size_t count, char *singles);

size_t sf_sift_avx2(const double *values, size_t count, sf_sieve sieve, uint32_t *rows);
size_t sf_sift_avx512(const double *values, size_t count, sf_sieve sieve, uint32_t *rows);

void sf_even_bins_avx2(const double *values, size_t count, double first, double width,
                       int32_t inner, int32_t *bins);

sf_min_max sf_find_classes_avx2(const double *values, size_t padded, const sf_classes *classes,
                                int32_t *buckets, uint8_t *mask);
sf_min_max sf_find_classes_avx512(const double *values, size_t padded, const sf_classes *classes,
                                  int32_t *buckets, uint8_t *mask);

sf_moments sf_moments_avx2(const double *values, size_t padded, double shift);
sf_moments sf_moments_avx512(const double *values, size_t padded, double shift);
sf_moments sf_weighted_moments_avx512(const double *values, const double *weights, size_t padded,
                                      double shift);

size_t sf_choose_avx2(const double *conditions, size_t padded, uint8_t *mask, uint16_t *rows);
size_t sf_choose_avx512(const double *conditions, size_t padded, uint8_t *mask, uint16_t *rows);
void sf_compress_avx2(const double *values, const uint8_t *mask, size_t padded, double *chosen);
void sf_compress_avx512(const double *values, const uint8_t *mask, size_t padded, double *chosen);

uint64_t sf_digest_avx2(const double *values, const uint64_t *keys, size_t count);
uint64_t sf_digest_avx512(const double *values, const uint64_t *keys, size_t count);

void sf_gram_avx2(const double *panel, size_t stride, size_t padded, size_t columns, double *gram);
void sf_gram_avx512(const double *panel, size_t stride, size_t padded, size_t columns,
                    double *gram);

void sf_subtract_panels_avx2(const double *a, const double *b, size_t depth, double *square);
void sf_subtract_panels_avx512(const double *a, const double *b, size_t depth, double *square);

void sf_bin_avx2(const double *values, size_t padded, const double *cuts, uint8_t *bins);
void sf_bin_avx512(const double *values, size_t padded, const double *cuts, uint8_t *bins);

size_t sf_partition_avx2(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                         sf_entry *entries, sf_entry *spares);
size_t sf_partition_avx512(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                           sf_entry *entries, sf_entry *spares);

void sf_accumulate_avx512(uint64_t *bins, size_t count, uint64_t *running);

uint32_t sf_screen_cuts_avx2(sf_cuts cuts, const sf_cut_screen *screen);

void sf_compare_bins_avx2(sf_bin_column column, uint8_t shift, const uint8_t *limits, size_t count,
                          sf_row_mask *masks);
void sf_look_up_bins_avx2(sf_bin_column column, const sf_bin_set *sets, size_t count,
                          sf_row_mask *masks);
void sf_compare_bins_avx512(sf_bin_column column, uint8_t shift, const uint8_t *limits,
                            size_t count, sf_row_mask *masks);
void sf_look_up_bins_avx512(sf_bin_column column, const sf_bin_set *sets, size_t count,
                            sf_row_mask *masks);

void sf_cut_cells_avx2(const char *text, size_t length, char separator, char quote,
                       sf_csv_marks *marks);
void sf_cut_cells_avx512(const char *text, size_t length, char separator, char quote,
                         sf_csv_marks *marks);
void sf_read_integers_avx512(sf_spans cells, uint8_t *forms, int64_t *values);
void sf_read_decimals_avx512(sf_spans cells, char mark, sf_decimals numbers);
void sf_read_decimals_avx2(sf_spans cells, char mark, sf_decimals numbers);

void sf_add_dense_products_avx512(const sf_sum_form *form, size_t order, const sf_dense_row *rows,
                                  size_t count);
void sf_add_limbs_avx2(const sf_limb_terms *terms);
void sf_add_limbs_avx512(const sf_limb_terms *terms);

bool sf_add_digits_avx2(sf_weighted_cells cells, const int32_t *indices, const double *weights,
                        size_t count, const sf_digit_cut *cut);
bool sf_add_digits_avx512(sf_weighted_cells cells, const int32_t *indices, const double *weights,
                          size_t count, const sf_digit_cut *cut);

#endif
