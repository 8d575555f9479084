#include "ingest/types/rounding.h"

#include <pthread.h>

static sf_power_of_ten powers[SF_HIGHEST_EXPONENT - SF_LOWEST_EXPONENT + 1];

/* The steps keep 120 bits and always round down, so all their errors stay far below the 64th. */
static void fill_from_one(int direction, int last)
{
    const sf_product lowest = (sf_product)1 << 123;
    sf_product significand = lowest;
    int64_t exponent = -123;
    for (int power = 0; power != last + direction; power += direction) {
        powers[power - SF_LOWEST_EXPONENT] =
            (sf_power_of_ten){(uint64_t)(significand >> 60), exponent + 60};
        significand = direction > 0 ? significand * 10 : significand * 16 / 10;
        exponent -= direction > 0 ? 0 : 4;
        for (; significand >= 2 * lowest; significand /= 2) exponent++;
    }
}

static void fill_powers(void)
{
    fill_from_one(1, SF_HIGHEST_EXPONENT);
    fill_from_one(-1, SF_LOWEST_EXPONENT);
}

const sf_power_of_ten *sf_powers_of_ten(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_powers);
    return powers - SF_LOWEST_EXPONENT;
}
