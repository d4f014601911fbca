#pragma once

#include "text/coverage.h"

namespace pentad::text {

// Cover, for Kind::kTokenizer.
Covering CoverTokenizer(const VocabularySpec& spec, std::span<const std::string> sources,
                        std::span<const std::string> targets, std::string_view name);

}  // namespace pentad::text
