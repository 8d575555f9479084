/* Requests from outside to stop. Nothing here is collective. */
#ifndef SF_RUNTIME_SIGNALS_H
#define SF_RUNTIME_SIGNALS_H

/* From now on SIGUSR1, SIGTERM and SIGINT only leave a note. Call after MPI has started, since MPI
 * may install handlers of its own. */
void sf_signals_catch(void);

/* From now on they end the process again, as does one that was caught. */
void sf_signals_release(void);

/* The first of them that this process received, or 0. */
int sf_signals_caught(void);

const char *sf_signal_name(int number);

#endif
