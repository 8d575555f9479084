/* /histograms: named histograms with bins that the user chose, all filled in one pass. */
#ifndef SF_HISTOGRAMS_HISTOGRAMS_H
#define SF_HISTOGRAMS_HISTOGRAMS_H

#include "stage/stage.h"

extern const sf_stage_type sf_histograms_stage;

#endif
