#include "linear/grouped/reasons.h"

#include <inttypes.h>

#include "core/log.h"

static const struct {
    const char *name, *remedy;
} reasons[SF_REASON_COUNT] = {
    [SF_NO_REASON] = {"none", NULL},
    [SF_TOO_FEW_ROWS] = {"too few rows", "group by fewer keys, or use fewer features"},
    [SF_TOO_LITTLE_WEIGHT] = {"too little weight", "scale the weights so that they count rows"},
    [SF_CONSTANT_COLUMN] = {"constant column", "exclude it, or set a [linear] ridge"},
    [SF_DEPENDENT_COLUMN] = {"dependent column", "exclude it, or set a [linear] ridge"},
    [SF_EXTREME_VALUES] = {"values too small or too large to square", "rescale the column"},
    [SF_ROUNDED_INTEGERS] = {"integers too close for a double", "subtract a constant from them"},
    [SF_TOO_FEW_DIGITS] = {"too few digits",
                           "set a [linear] ridge, or use 'shardfit run' on all the rows"},
    [SF_INDEFINITE] = {"negative weights outweigh the others", "weigh by abs(w)"},
    [SF_DEGENERATE_TARGET] =
        {"degenerate target",
         "it is all 0 or all 1 there, or has a mean that the link cannot give"},
    [SF_SEPARATED] = {"separation", "set a [linear] ridge"},
    [SF_NOT_CONVERGED] = {"no convergence", "set a [linear] ridge, or choose another link"},
};

void sf_reasons_write(const int64_t *counts, const char *lacking, sf_record *results)
{
    const size_t count = SF_REASON_COUNT;
    char **names = sf_record_array(results, "reason_names", SF_TEXTS, 1, &count)->texts;
    int64_t groups = 0;
    for (size_t i = 0; i < count; i++) {
        names[i] = sf_text_copy(reasons[i].name);
        groups += counts[i];
    }
    for (size_t i = SF_NO_REASON + 1; i < count; i++)
        if (counts[i] > 0)
            sf_log("warning: %" PRId64 " of %" PRId64 " groups get NaN for their %s (%s); %s",
                   counts[i], groups, lacking, reasons[i].name, reasons[i].remedy);
}
