/* Gives each value of one key column a code: 0, 1, 2… in the order that the values were added. Not
 * collective. */
#ifndef SF_GROUPS_CODER_H
#define SF_GROUPS_CODER_H

#include "groups/key.h"
#include "groups/numbering.h"
#include "rows/tile.h"

/* At most SF_MAX_TILE_ROWS values of a key column, as a tile holds them. */
typedef struct {
    size_t count;
    const double *values, *remainders; /* the second may be null */
    const sf_dictionary *texts;        /* in which the values of a text column are numbers */
} sf_key_cells;

sf_key_cells sf_key_cells_of(const sf_schema *schema, const sf_tile *tile, size_t column);

/* Mixes a hash of each cell into `hashes`, [cells.count]. Cells of one key have the same. */
void sf_key_cells_hash(sf_key_kind kind, sf_key_cells cells, uint64_t *hashes);

/* Starts as {kind}. Any number of threads may read one that nobody changes. */
typedef struct {
    sf_key_kind kind;
    sf_dictionary texts;
    sf_numbering numbers;
    sf_numbering large[2]; /* the magnitudes of integers that no double holds, by sign */
    double *first_values;  /* of the first codes of numbers, for runs to follow */
    size_t first_count;
} sf_key_coder;

/* One that gives the key's own codes. */
sf_key_coder sf_key_coder_of(const sf_key *key);
void sf_key_coder_clear(sf_key_coder *coder);

size_t sf_key_coder_count(const sf_key_coder *coder);

/* Both fill `codes`, [cells.count]. The first gives SF_UNNUMBERED for a value that is new. */
void sf_key_coder_find(const sf_key_coder *coder, sf_key_cells cells, uint32_t *codes);
void sf_key_coder_add(sf_key_coder *coder, sf_key_cells cells, uint32_t *codes);

/* Clears the coder, and returns its values in order. `codes`, [count], gets the code that each has
 * there. */
sf_key sf_key_coder_finish(sf_key_coder *coder, uint32_t *codes);

#endif
