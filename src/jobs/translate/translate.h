#pragma once

#include "jobs/translate/document_translator.h"

namespace pentad::jobs {

// Translate, with a model that is loaded already.
TranslateReport TranslateFiles(DocumentTranslator& translator, const TranslateOptions& options,
                               const std::function<void(std::string_view)>& print);

}  // namespace pentad::jobs
