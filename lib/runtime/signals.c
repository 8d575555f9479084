#include "runtime/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "core/memory.h"

static const struct {
    int number;
    const char *name;
} stop_signals[] = {{SIGUSR1, "SIGUSR1"}, {SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"}};

/* Atomic, since the handler runs on whichever thread the system picks. */
static atomic_int caught;

static void note_signal(int number)
{
    int none = 0;
    atomic_compare_exchange_strong(&caught, &none, number);
}

static void handle_with(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < SF_COUNT(stop_signals); i++)
        sigaction(stop_signals[i].number, &action, NULL);
}

void sf_signals_catch(void)
{
    handle_with(note_signal);
}

void sf_signals_release(void)
{
    handle_with(SIG_DFL);
    if (caught) raise(caught);
}

int sf_signals_caught(void)
{
    return caught;
}

const char *sf_signal_name(int number)
{
    for (size_t i = 0; i < SF_COUNT(stop_signals); i++)
        if (stop_signals[i].number == number) return stop_signals[i].name;
    return "a signal";
}
