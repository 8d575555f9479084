/* The columns of a matrix that its writer names also go by their numbers, as X_0, X_1 and so on.
 * Not collective. */
#ifndef SF_TABLE_SOURCE_NUMBERING_H
#define SF_TABLE_SOURCE_NUMBERING_H

#include "table/foreign/conventions.h"
#include "table/source/request.h"

/* If the request asks for columns of the layout's named matrix by their numbers, this takes their
 * names away and sets the other datasets aside, so that the matrix is read as any other is. */
void sf_numbering_apply(const sf_source_request *request, sf_layout *layout);

#endif
