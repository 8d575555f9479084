/* A process as another one can recognise it, although numbers of processes are used again.
 * Nothing here is collective. */
#ifndef SF_STORE_DISK_PROCESS_H
#define SF_STORE_DISK_PROCESS_H

typedef enum { SF_PROCESS_LIVES, SF_PROCESS_ENDED, SF_PROCESS_ELSEWHERE } sf_process_state;

/* Lines that name this process: the boot of its kernel, its number and its start, and for people
 * its host. The caller frees them. */
char *sf_process_describe(void);

/* Of the process that such lines name. Only one of this boot of this host can be looked up. */
sf_process_state sf_process_find(const char *description);

#endif
