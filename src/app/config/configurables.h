#pragma once

#include "gin/registry.h"

namespace pentad::app {

inline constexpr const char* kTransformer = "pentad.TransformerModel";
inline constexpr const char* kT5 = "pentad.T5Model";
inline constexpr const char* kData = "pentad.PairData";
inline constexpr const char* kVocabulary = "pentad.PieceVocabulary";
inline constexpr const char* kAdam = "pentad.AdamOptimizer";
inline constexpr const char* kAdafactor = "pentad.AdafactorOptimizer";
inline constexpr const char* kSchedule = "pentad.WarmupSchedule";
inline constexpr const char* kRun = "pentad.TrainingRun";
inline constexpr const char* kLora = "pentad.LoraAdapter";
inline constexpr const char* kDecoding = "pentad.Decoding";

// Every setting there is: Pentad's own and T5X's.
const gin::Registry& Configurables();

// Pentad's own, with their defaults and meanings, as Markdown tables.
std::string SettingsReference();

}  // namespace pentad::app
