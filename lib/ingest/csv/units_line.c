#include "ingest/csv/units_line.h"

#include <string.h>

#include "core/memory.h"

/* Without those that are as often the names of columns, such as N, T, year and count. */
static bool is_symbol(const char *text, size_t length)
{
    static const char *const symbols[] = {
        "s",  "ms", "us", "ns",  "sec",  "h",  "hr",  "d",   "yr",  "m",      "km",  "cm",  "mm",
        "um", "nm", "kg", "K",   "degC", "Pa", "hPa", "kPa", "Hz",  "kHz",    "MHz", "GHz", "W",
        "kW", "mV", "mA", "deg", "rad",  "Jy", "mJy", "eV",  "keV", "arcsec", "%"};
    for (size_t i = 0; i < SF_COUNT(symbols); i++)
        if (strlen(symbols[i]) == length && memcmp(symbols[i], text, length) == 0) return true;
    return false;
}

static bool is_unit(const char *cell)
{
    const char last = cell[strlen(cell) - 1];
    if ((*cell == '(' && last == ')') || (*cell == '[' && last == ']')) return true;
    return is_symbol(cell, strcspn(cell, "/^"));
}

bool sf_cells_give_units(const char *const *cells, size_t count)
{
    size_t units = 0;
    for (size_t i = 0; i < count; i++) {
        const char *cell = cells[i] + (i == 0 ? strspn(cells[i], "# \t") : 0);
        if (!cell[strspn(cell, "-")]) continue;
        if (!is_unit(cell)) return false;
        units++;
    }
    return units > 0;
}
