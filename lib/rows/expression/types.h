/* What is known of a column or a formula before any row is read. formulas.h compiles them. */
#ifndef SF_ROWS_EXPRESSION_TYPES_H
#define SF_ROWS_EXPRESSION_TYPES_H

#include "core/calendar.h"
#include "table/dataset/cells.h"

/* What a column holds, whether it is stored or derived. It must describe all partitions, or the
 * bits could depend on which are read. */
typedef struct {
    sf_kind kind;
    bool is_integer; /* whole numbers, on which + − × and % are exact */
    double epsilon;  /* of a type narrower than double that its values came from, or 0 */

    /* {0} unless it has the units of a time. A number that is computed from such a time, and is no
     * time itself, has only an unknown calendar. */
    sf_time_scale time;
} sf_type;

typedef struct {
    const char *name;
    sf_type type;
} sf_stored_column;

/* In ascending order. */
typedef struct {
    size_t *items, count;
} sf_indices;

typedef struct {
    char *name;     /* null for a filter */
    char *spelling; /* see sf_syntax_spell */
    sf_type type;
    sf_indices columns;     /* the stored columns that it depends on, directly or not */
    sf_indices definitions; /* the earlier formulas that it uses, directly or not */
} sf_formula;

typedef struct sf_formulas sf_formulas;

#endif
