#pragma once

#include "gin/registry.h"

namespace pentad::app {

inline constexpr const char* kModel = "pentad.TransformerModel";
inline constexpr const char* kData = "pentad.PairData";
inline constexpr const char* kVocabulary = "pentad.PieceVocabulary";
inline constexpr const char* kOptimizer = "pentad.AdamOptimizer";
inline constexpr const char* kSchedule = "pentad.WarmupSchedule";
inline constexpr const char* kRun = "pentad.TrainingRun";
inline constexpr const char* kDecoding = "pentad.Decoding";

// Every setting there is, with its default and its meaning.
const gin::Registry& Configurables();

// The same as Markdown tables.
std::string SettingsReference();

}  // namespace pentad::app
