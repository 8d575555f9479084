#include "job/stages.h"

#include "core/memory.h"
#include "histograms/histograms.h"
#include "linear/covariance/scores.h"
#include "linear/linear.h"
#include "model/linear/predictor.h"
#include "model/trees/predictor.h"
#include "quantiles/quantiles.h"
#include "stats/stats.h"
#include "trees/trees.h"

const sf_job_stage sf_job_stages[] = {
    {&sf_expressions_stage, NULL},
    {&sf_scan_stage, NULL},
    {&sf_level_counts_stage, NULL},
    {&sf_group_keys_stage, NULL},
    {&sf_audit_stage, NULL},
    {&sf_stats_stage, NULL},
    {&sf_quantiles_stage, NULL},
    {&sf_histograms_stage, NULL},
    {&sf_covariance_stage, &sf_components_model_type},
    {&sf_linear_stage, &sf_linear_model_type},
    {&sf_trees_stage, &sf_trees_model_type},
};
const size_t sf_job_stage_count = SF_COUNT(sf_job_stages);
