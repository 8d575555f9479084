#include "report/page.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { MOST_TABLE_ROWS = 500 };

const char sf_page_opening[] = "<!DOCTYPE html>\n<!-- A shardfit report -->\n";

/* Series take their colour from the classes c0 to c7, and `rest` for those that have no name. */
static const char *const style[] = {
    ":root{color-scheme:light dark;--ink:#1c2430;--soft:#5c6878;--rule:#e1e6ec;--card:#fff;"
    "--paper:#f4f6f9;--blue:#2a6fbb;--orange:#d9622b}",
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e9f0;--soft:#9ba7b7;--rule:#323b48;"
    "--card:#1b212b;--paper:#12161d;--blue:#5fa3ec;--orange:#f08a55}}",
    "*{box-sizing:border-box}",
    "body{margin:0 auto;padding:28px 24px 48px;max-width:1180px;background:var(--paper);"
    "color:var(--ink);font:15px/1.45 system-ui,'Segoe UI',Helvetica,Arial,sans-serif}",
    "h1,h3,p,li,figcaption,dd,dt{overflow-wrap:anywhere}",
    "h1{margin:0;font-size:26px}h2{margin:32px 0 10px;font-size:19px}",
    "h3{margin:0;font-size:14px}h4{margin:16px 0 4px}p{margin:4px 0}",
    "a{color:var(--blue);text-decoration:none}nav{display:flex;flex-wrap:wrap;gap:4px 18px}",
    "header p,section>p,figcaption,dt,summary{color:var(--soft)}figcaption,dt{font-size:12.5px}",
    "dl{display:flex;flex-wrap:wrap;gap:12px;margin:16px 0}dl div{flex:1 1 150px}",
    "dd{margin:0;font-size:22px;font-weight:600}",
    "figure,dl div,details{margin:0;padding:12px 14px;background:var(--card);"
    "border:1px solid var(--rule);border-radius:8px;min-width:0;break-inside:avoid}",
    "figure{display:flex;flex-direction:column;gap:4px}figure svg{margin:auto 0}",
    ".small figure svg{margin:0}",
    ".plots{display:grid;gap:12px;grid-template-columns:repeat(auto-fill,minmax(min(460px,100%),"
    "1fr))}",
    ".plots+p{margin:14px 0 8px}",
    ".small{grid-template-columns:repeat(auto-fill,minmax(250px,1fr))}",
    "details{margin-top:12px;padding:8px 14px}summary{cursor:pointer}",
    ".warning{margin:8px 0;padding:8px 12px;border-left:4px solid var(--orange);"
    "background:var(--card)}",
    ".table{max-height:520px;overflow:auto;margin:6px 0}",
    "table{border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}",
    "td,th{padding:3px 10px;text-align:right;white-space:pre;border-bottom:1px solid var(--rule)}",
    "th{position:sticky;top:0;background:var(--card)}.left{text-align:left}",
    "svg{display:block;width:100%;height:auto;font:11px Helvetica,Arial,sans-serif}",
    "text{fill:var(--soft)}.name{fill:var(--ink)}.end{text-anchor:end}.middle{text-anchor:middle}",
    ".grid{stroke:var(--rule)}.guide{stroke:var(--soft);stroke-dasharray:3 3}",
    ".bar{fill:currentColor}.white{fill:#fff}",
    ".band{fill:currentColor;opacity:.2}.error{stroke:var(--ink)}",
    ".line{fill:none;stroke:currentColor;stroke-width:1.8;stroke-linejoin:round}",
    ".c0{color:var(--blue)}.c1{color:var(--orange)}.c2{color:#2f9e77}.c3{color:#9a63c9}"
    ".c4{color:#c99a12}.c5{color:#d6568f}.c6{color:#3bb0c9}.c7{color:#96705b}",
    ".rest{color:var(--soft);opacity:.3}",
    ".key{display:flex;flex-wrap:wrap;gap:0 14px;margin:0 0 4px;padding:0;list-style:none;"
    "font-size:12.5px}",
    ".key i{display:inline-block;width:14px;margin-right:5px;vertical-align:middle;"
    "border-top:3px solid}",
};

static void put_escaped(FILE *page, const char *text, const char *end)
{
    for (; text < end; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(page, "&#%d;", *text);
        else
            fputc(*text, page);
    }
}

static void put_formatted(FILE *page, const char *format, va_list arguments)
{
    char *text = NULL;
    char *printable =
        sf_text_printable(sf_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text));
    put_escaped(page, printable, printable + strlen(printable));
    free(printable);
    free(text);
}

void sf_page_text(FILE *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_formatted(page, format, arguments);
    va_end(arguments);
}

/* In thirds of a usual letter, of the character that starts at this byte; 0 within one. */
static size_t width_of(char byte)
{
    if ((byte & 0xc0) == 0x80) return 0;
    if ((byte & 0xe0) == 0xe0 || strchr("MW@%", byte)) return 6;
    return (byte >= 'A' && byte <= 'Z') || byte == 'm' || byte == 'w' || byte & 0x80 ? 4 : 3;
}

/* Names often differ only at their ends, so both ends stay. */
void sf_page_label(FILE *page, const char *text, size_t most)
{
    char *printable = sf_text_printable(text);
    const char *end = printable + strlen(printable), *head = printable, *tail = end;
    size_t total = 0;
    for (const char *next = printable; next < end; next++) total += width_of(*next);
    if (total > 3 * most) {
        size_t used = 6;
        while (used + width_of(*head) <= 2 * most) used += width_of(*head++);
        for (const char *next = end - 1; (used += width_of(*next)) <= 3 * most; next--)
            if (width_of(*next)) tail = next;
        put_escaped(page, printable, head);
        fputs("…", page);
        head = tail;
    }
    put_escaped(page, head, end);
    free(printable);
}

void sf_page_begin(FILE *page, const char *title)
{
    fputs(sf_page_opening, page);
    fputs("<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>",
          page);
    sf_page_text(page, "%s", title);
    fputs("</title>\n<style>\n", page);
    for (size_t i = 0; i < SF_COUNT(style); i++) fprintf(page, "%s\n", style[i]);
    fputs("</style>\n</head>\n<body>\n", page);
}

void sf_page_figure(FILE *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("<figure><h3>", page);
    put_formatted(page, format, arguments);
    fputs("</h3>\n", page);
    va_end(arguments);
}

void sf_page_figure_end(FILE *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("<figcaption>", page);
    put_formatted(page, format, arguments);
    fputs("</figcaption></figure>\n", page);
    va_end(arguments);
}

void sf_page_table(FILE *page, sf_text_grid *grid)
{
    const size_t rows = grid->cells.count / grid->columns - 1;
    fputs("<div class=\"table\"><table>\n", page);
    for (size_t row = 0; row <= sf_min(rows, MOST_TABLE_ROWS); row++) {
        const char *tag = row ? "td" : "th";
        fputs("<tr>", page);
        for (size_t c = 0; c < grid->columns; c++) {
            fprintf(page, "<%s%s>", tag,
                    sf_text_grid_aligns_left(grid, c) ? " class=\"left\"" : "");
            sf_page_text(page, "%s", grid->cells.items[row * grid->columns + c]);
            fprintf(page, "</%s>", tag);
        }
        fputs("</tr>\n", page);
    }
    fputs("</table></div>\n", page);
    if (rows > MOST_TABLE_ROWS)
        fprintf(page, "<p>The first %d of %zu rows; <code>shardfit show</code> prints all.</p>\n",
                MOST_TABLE_ROWS, rows);
    sf_strings_clear(&grid->cells);
}
