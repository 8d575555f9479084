#include "core/log.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/text.h"

#define CLEAR_LINE "\r\033[K"

/* Lines in a log come ever more slowly, so that a job of days stays readable. */
static const double first_line_pause = 2, longest_line_pause = 60, bar_pause = 0.2;

static bool silenced, bar_showing;

double sf_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void sf_log_silence(void)
{
    silenced = true;
}

static void print_line(const char *prefix, const char *line)
{
    if (silenced) return;
    char *printable = sf_text_printable(line);
    fprintf(stderr, "%s%s%s\n", bar_showing ? CLEAR_LINE : "", prefix, printable);
    bar_showing = false;
    free(printable);
}

void sf_log(const char *format, ...)
{
    char line[2048], stamp[32] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    const time_t now = time(NULL);
    struct tm local;
    if (!isatty(STDERR_FILENO) && localtime_r(&now, &local))
        strftime(stamp, sizeof stamp, "[%F %T] ", &local);
    print_line(stamp, line);
}

/* The characters that are printed before the one at fault. */
static int caret_column(const sf_error *error)
{
    char *before = sf_format("%.*s", (int)error->caret, error->excerpt);
    char *printable = sf_text_printable(before);
    int column = 0;
    for (const char *next = printable; *next; next++) column += (*next & 0xc0) != 0x80;
    free(printable);
    free(before);
    return column;
}

void sf_log_error(const sf_error *error)
{
    print_line("shardfit: ", error->message);
    if (!*error->excerpt) return;
    char *caret = sf_format("%*s^", caret_column(error), "");
    print_line("    ", error->excerpt);
    print_line("    ", caret);
    free(caret);
}

sf_progress sf_progress_start(const char *label, double fraction)
{
    sf_progress progress = {.start_time = sf_clock(), .start_fraction = fraction};
    progress.pause = isatty(STDERR_FILENO) ? bar_pause : first_line_pause;
    progress.next_time = progress.start_time + progress.pause;
    snprintf(progress.label, sizeof progress.label, "%s", label);
    return progress;
}

static char *describe_duration(double seconds)
{
    const long whole = lround(fmin(ceil(seconds), 1e9));
    if (whole < 60) return sf_format("%lds", whole);
    if (whole < 3600) return sf_format("%ldm%02lds", whole / 60, whole % 60);
    return sf_format("%ldh%02ldm", whole / 3600, whole / 60 % 60);
}

void sf_progress_update(sf_progress *progress, double fraction, const char *detail)
{
    const double now = sf_clock(), gained = fraction - progress->start_fraction;
    if (silenced || now < progress->next_time || !(gained > 0)) return;
    fraction = fmin(fraction, 1);
    char *left = describe_duration((now - progress->start_time) * (1 - fraction) / gained);
    char *state = sf_format("%.0f%%, about %s left%s%s", floor(100 * fraction), left,
                            detail ? "; " : "", detail ? detail : "");
    if (isatty(STDERR_FILENO)) {
        char bar[] = "--------------------";
        memset(bar, '#', (size_t)(fraction * (double)strlen(bar)));
        /* Wrapping is off meanwhile: a wrapped bar could not be drawn over. */
        fprintf(stderr, CLEAR_LINE "\033[?7l%s [%s] %s\033[?7h", progress->label, bar, state);
        bar_showing = true;
    } else {
        sf_log("%s: %s", progress->label, state);
        progress->pause = fmin(2 * progress->pause, longest_line_pause);
    }
    progress->next_time = now + progress->pause;
    free(left);
    free(state);
}
