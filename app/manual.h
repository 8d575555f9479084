/* What the table of commands says, on standard output. `commands` ends with null. */
#ifndef SF_APP_MANUAL_H
#define SF_APP_MANUAL_H

#include "command.h"

void sf_print_overview(const sf_command *const *commands);
void sf_print_man_page(const sf_command *const *commands);
void sf_print_bash_completion(const sf_command *const *commands);

#endif
