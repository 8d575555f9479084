#include "report/heat_map.h"

#include <stdlib.h>

#include "core/memory.h"

enum { MOST_ROWS = 60, MOST_COLUMNS = 90, LEGEND_STEPS = 24, TOP = 34 };

typedef struct {
    double sum, count;
} square;

struct sf_heat_map {
    sf_heat_side sides[2];
    size_t pooled[2], shown[2];
    square squares[MOST_ROWS][MOST_COLUMNS];
};

sf_heat_map *sf_heat_map_create(sf_heat_side rows, sf_heat_side columns)
{
    sf_heat_map *map = sf_alloc(1, sizeof *map);
    for (size_t side = 0; side < 2; side++) {
        const size_t most = side ? MOST_COLUMNS : MOST_ROWS;
        map->sides[side] = side ? columns : rows;
        map->pooled[side] = (map->sides[side].count + most - 1) / most;
        map->shown[side] = (map->sides[side].count + map->pooled[side] - 1) / map->pooled[side];
    }
    return map;
}

void sf_heat_map_add(sf_heat_map *map, size_t row, size_t column, double value)
{
    if (!isfinite(value)) return;
    square *own = &map->squares[row / map->pooled[0]][column / map->pooled[1]];
    own->sum += value;
    own->count++;
}

/* Values of both signs take two colours, which fade towards 0. */
static void draw_square(FILE *page, const sf_axis *range, double value, double x, double y,
                        double width, double height)
{
    const bool is_signed = range->low < 0 && range->high > 0;
    const double strength =
        is_signed ? fabs(value) / fmax(-range->low, range->high) : sf_axis_place(range, value);
    fprintf(page,
            "<rect class=\"bar %s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
            "opacity=\"%.2f\"/>\n",
            is_signed && value < 0 ? "c1" : "c0", x, y, width, height, 0.06 + 0.94 * strength);
}

static void draw_legend(FILE *page, const sf_axis *range)
{
    const double right = SF_WIDE - 80, step = 5, left = right - LEGEND_STEPS * step;
    if (!(range->low <= range->high)) return;
    for (int i = 0; i < LEGEND_STEPS; i++) {
        const double share = i / (LEGEND_STEPS - 1.0);
        draw_square(page, range, range->low * (1 - share) + range->high * share, left + i * step, 6,
                    step, 10);
    }
    sf_chart_number(page, "end", left - 4, 11, 4, range->low);
    sf_chart_number(page, "", right + 4, 11, 4, range->high);
}

static sf_strings names_of(const sf_heat_map *map, size_t side, sf_place_namer *name,
                           const void *context)
{
    sf_strings names = {0};
    for (size_t i = 0; i < map->shown[side]; i++)
        sf_strings_take(&names, name(context, side, i * map->pooled[side]));
    return names;
}

static void draw_map(FILE *page, const sf_heat_map *map, const sf_strings names[2],
                     const sf_axis *range)
{
    const double room = sf_chart_room(&names[0], 120), below = sf_chart_room(&names[1], 110),
                 left = room + 8, width = (SF_WIDE - left - 4) / (double)map->shown[1],
                 height = fmin(330 / (double)map->shown[0], 1.4 * SF_ROW),
                 bottom = TOP + height * (double)map->shown[0];
    sf_chart_begin(page, SF_WIDE, bottom + below + 24, "Heat map");
    draw_legend(page, range);
    sf_chart_text(page, "", 2, TOP - 10, SF_WIDE / 2.5, map->sides[0].title);
    for (size_t row = 0; row < names[0].count; row++) {
        const size_t from_top = map->sides[0].is_number ? map->shown[0] - 1 - row : row;
        const double y = TOP + height * (double)from_top;
        for (size_t c = 0; c < map->shown[1]; c++) {
            const square own = map->squares[row][c];
            if (own.count > 0 && isfinite(own.sum))
                draw_square(page, range, own.sum / own.count, left + width * (double)c, y, width,
                            height);
        }
        if (row % (size_t)ceil(13 / height) == 0)
            sf_chart_text(page, "name end", left - 5, y + height / 2, room, names[0].items[row]);
    }
    for (size_t c = 0; c < names[1].count; c += (size_t)ceil(15 / width))
        sf_chart_upright_text(page, left + width * ((double)c + 0.5), bottom + 4, below,
                              names[1].items[c]);
    sf_chart_text(page, "middle", (left + SF_WIDE) / 2, bottom + below + 14, SF_WIDE / 2.0,
                  map->sides[1].title);
    sf_chart_end(page);
}

void sf_heat_map_finish(FILE *page, sf_heat_map *map, sf_place_namer *name, const void *context,
                        const char *about)
{
    sf_axis range = sf_axis_between(0, 1);
    for (size_t row = 0; row < map->shown[0]; row++)
        for (size_t c = 0; c < map->shown[1]; c++)
            sf_axis_include(&range, map->squares[row][c].sum / map->squares[row][c].count);
    sf_strings names[2] = {names_of(map, 0, name, context), names_of(map, 1, name, context)};
    draw_map(page, map, names, &range);
    if (map->pooled[0] * map->pooled[1] > 1)
        sf_page_figure_end(page, "%s Each square has the mean of up to %zu by %zu cells.", about,
                           map->pooled[0], map->pooled[1]);
    else
        sf_page_figure_end(page, "%s", about);
    sf_strings_clear(&names[1]);
    sf_strings_clear(&names[0]);
    free(map);
}
