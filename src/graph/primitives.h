#pragma once

#include "graph/primitives/dot.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/indexing.h"
#include "graph/primitives/layout.h"
#include "graph/primitives/reduce.h"
#include "graph/primitives/sources.h"
