#pragma once

#include "interchange/model_source.h"

namespace pentad::interchange {

// The texts are the values of convert's flags.
struct Conversion {
  std::string out;  // A folder that is new or empty.
  std::string to, dtype = "f32";
  int64_t average = 0;  // How many checkpoints to take the mean of; 0 for none.
  bool quantize = false;
};

// An adapter is merged into its base, except for "peft", which takes nothing but an adapter.
void ConvertModel(const plan::ModelChoice& choice, const Conversion& conversion,
                  const plan::Format& format);

// As ConvertModel, for one that is open. The conversion is not checked.
void Export(OpenedModel model, const Conversion& conversion, const plan::Format& format);

// The newest `count` checkpoints of a directory, up to the chosen step, as one whose weights are
// their mean. It has no optimiser state.
OpenedModel OpenAverage(plan::ModelChoice choice, const plan::Format& format, int64_t count);

}  // namespace pentad::interchange
