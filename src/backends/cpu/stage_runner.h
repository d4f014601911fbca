#pragma once

#include "backends/cpu/call.h"
#include "backends/cpu/program.h"
#include "backends/cpu/schedule.h"

namespace pentad::cpu {

void RunStage(const Program& program, const Stage& stage, const Frame& frame);

}  // namespace pentad::cpu
