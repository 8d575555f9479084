/* cmocka, and the assertions that it lacks. */
#ifndef SF_TESTS_CHECK_H
#define SF_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* |actual − expected| ≤ tolerance. Equal infinities, and two NaNs, are close. */
#define assert_close(actual, expected, tolerance)                                                  \
    check_close(actual, expected, tolerance, #actual, __FILE__, __LINE__)
void check_close(double actual, double expected, double tolerance, const char *expression,
                 const char *file, int line);

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

#endif
