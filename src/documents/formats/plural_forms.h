#pragma once

#include <string_view>
#include <vector>

namespace pentad::documents {

struct PluralForms {
  // As gettext's header gives it.
  std::string_view rule;
  // A number that takes each form.
  std::vector<int> samples;
  // Whether other numbers take the form that 1 does, so that it must show the number.
  bool shares_singular = false;
};

// By a code such as "pt_BR". Null if the language is not in the table.
const PluralForms* PluralFormsOf(std::string_view language);

}  // namespace pentad::documents
