#include "support/check.h"

#include <math.h>
#include <string.h>

void check_close(double actual, double expected, double tolerance, const char *expression,
                 const char *file, int line)
{
    if (actual == expected || (isnan(actual) && isnan(expected))) return;
    if (isfinite(expected) && fabs(actual - expected) <= tolerance) return;
    print_error("%s is %.17g, not %.17g within %g\n", expression, actual, expected, tolerance);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part)) return;
    print_error("\"%s\" is not in:\n%s\n", part, text);
    _fail(file, line);
}
