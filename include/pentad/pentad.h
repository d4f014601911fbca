#pragma once

// Pentad's C++ API. Link pentad::pentad, from find_package(pentad).
//
// A fault in the caller's files or settings throws std::invalid_argument, and any other failure
// std::runtime_error. Progress and warnings go to standard error.
#include "pentad/model.h"
#include "pentad/pod.h"
#include "pentad/settings.h"
#include "pentad/train.h"
