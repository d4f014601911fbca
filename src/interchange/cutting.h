#pragma once

#include "interchange/model_source.h"

namespace pentad::interchange {

// A start for a student of `model`, which must be trained before it is of any use. It keeps a
// quarter of the decoder's layers, evenly spaced. A SentencePiece vocabulary is trimmed to
// `is_used`, which has a flag for each id; any other stays whole. There is none if the layers that
// are kept would not fit their new places, as with experts in only some.
std::optional<OpenedModel> CutDown(OpenedModel model, const std::vector<bool>& is_used);

}  // namespace pentad::interchange
