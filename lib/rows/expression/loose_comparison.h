/* [validation] where also takes one comparison of a column with a value, written loosely. */
#ifndef SF_ROWS_EXPRESSION_LOOSE_COMPARISON_H
#define SF_ROWS_EXPRESSION_LOOSE_COMPARISON_H

#include "rows/expression/formulas.h"

/* The expression for text such as `home town = La Paz` or `'day' > 31 Oct 2024`: the name and the
 * value may have quotes or lack them, = stands for ==, and a date may be in any form that `import`
 * reads unaided. Bare words are text unless they go on as an expression would, or in any case if
 * they are `always_text`. Null for any other text; the caller frees it. */
char *sf_loose_comparison_read(const sf_formulas *formulas, const char *text, bool always_text);

#endif
