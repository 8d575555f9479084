/* The types in which cells lie in memory, before they become doubles. */
#ifndef SF_KERNELS_STORAGE_H
#define SF_KERNELS_STORAGE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Each unsigned type follows its signed twin. */
typedef enum {
    SF_INT8,
    SF_UINT8,
    SF_INT16,
    SF_UINT16,
    SF_INT32,
    SF_UINT32,
    SF_INT64,
    SF_UINT64,
    SF_FLOAT32,
    SF_FLOAT64,
    SF_FIXED_TEXT,
    SF_VARIABLE_TEXT
} sf_storage;

/* For numbers. */
static inline size_t sf_storage_size(sf_storage storage)
{
    return storage == SF_FLOAT32 ? 4 : storage == SF_FLOAT64 ? 8 : (size_t)1 << storage / 2;
}

/* The nearest double to a number at any alignment. */
static inline __attribute__((always_inline)) double sf_number_at(sf_storage storage,
                                                                 const char *cell)
{
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
    switch (storage) {
    case SF_INT8: return *(const int8_t *)cell;
    case SF_UINT8: return *(const uint8_t *)cell;
    case SF_INT16: memcpy(&i16, cell, sizeof i16); return i16;
    case SF_UINT16: memcpy(&u16, cell, sizeof u16); return u16;
    case SF_INT32: memcpy(&i32, cell, sizeof i32); return i32;
    case SF_UINT32: memcpy(&u32, cell, sizeof u32); return u32;
    case SF_INT64: memcpy(&i64, cell, sizeof i64); return (double)i64;
    case SF_UINT64: memcpy(&u64, cell, sizeof u64); return (double)u64;
    case SF_FLOAT32: memcpy(&f32, cell, sizeof f32); return f32;
    default: memcpy(&f64, cell, sizeof f64); return f64;
    }
}

/* Some neighbouring numbers of one type from each of some rows, at any alignment. */
typedef struct {
    const char *cells;
    sf_storage storage;
    size_t row_bytes, rows, columns;
} sf_row_major;

/* Where they go. With `keys`, each column's digest is taken on the way. */
typedef struct {
    double *values; /* [columns][stride] */
    size_t stride;
    const uint64_t *keys; /* [rows], or null */
    uint64_t *digests;    /* [columns] */
} sf_column_major;

#endif
