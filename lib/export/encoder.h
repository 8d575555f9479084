/* XGBoost's category encoder, by which version 3.1 and later give the categories of a data frame
 * the model's codes. Earlier versions pass over it. Not collective. */
#ifndef SF_EXPORT_ENCODER_H
#define SF_EXPORT_ENCODER_H

#include "core/buffer.h"
#include "rows/levels.h"

/* Appends it as a JSON object. XGBoost's categories are integers or text, so the levels of a
 * feature are int64 if all are whole numbers, and otherwise their names. */
void sf_encoder_write(const sf_levels *levels, sf_buffer *text);

#endif
