/* A dataset of any rank, seen along the axes of a cube. Not collective. */
#ifndef SF_TABLE_CUBE_ARRAY_H
#define SF_TABLE_CUBE_ARRAY_H

#include "table/cube/shape.h"
#include "table/dataset/elements.h"

/* Which of a dataset's axes lies along each of a cube's: its number, or SF_NOT_FOUND. Any other
 * axis of the dataset has the length 1. */
typedef struct {
    size_t stored_axis[SF_MAX_AXES];
} sf_axis_map;

typedef struct {
    sf_dataset dataset; /* without an id, it holds the index of each cell */
    sf_axis_map map;
    size_t cell_bytes;
    bool joins_characters; /* its last axis is that of the characters of a text */
    bool has_pointers;     /* to texts of variable length */

    /* On the cube's axes, with the length 1 along those that the dataset lacks. A piece is the
     * least that is worth a read, such as a compressed chunk. */
    sf_shape shape, piece;
} sf_array;

/* Borrows the parts of the dataset, which has the shape `stored` and one cell or more. */
sf_array sf_array_create(const sf_dataset *dataset, const sf_shape *stored, size_t cube_rank,
                         const sf_axis_map *map);

/* As sf_elements_read, for a box on the cube's axes. */
sf_status sf_array_read(const sf_array *array, const sf_box *box, sf_window_workspace *workspace,
                        sf_texts *texts, char *cells, sf_error *error);

#endif
