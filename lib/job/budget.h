/* Whether a job fits in memory. */
#ifndef SF_JOB_BUDGET_H
#define SF_JOB_BUDGET_H

#include "job/plan.h"

/* Collective. Tells the context what each grouped task may take, and whether sums are kept. */
void sf_budget_prepare(sf_context *context, const sf_settings *settings, const sf_plan *plan);

/* Not collective. An estimate of the peak bytes on each of `ranks` ranks like this one. Only the
 * tasks of one wave add up. Until the context has its levels, it leaves out what they will take. */
double sf_budget_need(const sf_context *context, const sf_plan *plan, size_t ranks);

/* Collective. Refuses a job that would not fit, naming a number of ranks on which it would. */
sf_status sf_budget_check(const sf_context *context, const sf_plan *plan, sf_error *error);

/* Collective. The least that any rank may take beyond its estimate. */
double sf_budget_spare(const sf_context *context, const sf_plan *plan);

#endif
