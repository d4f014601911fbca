#include "documents/formats/plural_forms.h"

#include <algorithm>
#include <string>

#include "base/parsing.h"
#include "text/languages.h"

namespace pentad::documents {

const PluralForms* PluralFormsOf(std::string_view language) {
  // The rules are CLDR's for whole numbers, in the order that gettext's catalogues have them.
  static const std::vector<std::pair<std::string_view, PluralForms>> table = {
      {" af az bg bn ca da de el en eo es et eu fi fo fy gl gu ha he hi hu hy it ka kk kn ky lb ml mn mr nb ne nl nn no pa ps pt so sq sv sw ta te tr ur uz xh yi zu ",
       {"nplurals=2; plural=(n != 1);", {1, 37}}},
      {" am br fa fr ln oc pt_br ti tl ", {"nplurals=2; plural=(n > 1);", {1, 37}}},
      {" bo id ig ja jv km ko lo ms my su th vi yo zh ", {"nplurals=1; plural=0;", {37}, true}},
      {" is mk ", {"nplurals=2; plural=(n%10 != 1 || n%100 == 11);", {1, 37}, true}},
      {" be bs hr ru sr uk ",
       {"nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);",
        {1, 3, 37},
        true}},
      {" pl ",
       {"nplurals=3; plural=(n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);",
        {1, 3, 37}}},
      {" cs sk ", {"nplurals=3; plural=(n==1 ? 0 : n>=2 && n<=4 ? 1 : 2);", {1, 3, 37}}},
      {" ro ",
       {"nplurals=3; plural=(n==1 ? 0 : n==0 || (n%100>0 && n%100<20) ? 1 : 2);", {1, 7, 37}}},
      {" lt ",
       {"nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && (n%100<10 || n%100>=20) ? 1 : 2);",
        {1, 7, 30},
        true}},
      {" lv ",
       {"nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n != 0 ? 1 : 2);", {1, 37, 0}, true}},
      {" sl ",
       {"nplurals=4; plural=(n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3);",
        {1, 2, 3, 37},
        true}},
      {" ga ",
       {"nplurals=5; plural=(n==1 ? 0 : n==2 ? 1 : n>=3 && n<=6 ? 2 : n>=7 && n<=10 ? 3 : 4);",
        {1, 2, 3, 7, 37}}},
      {" ar ",
       {"nplurals=6; plural=(n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5);",
        {0, 1, 2, 7, 37, 100}}}};
  std::string whole = AsciiLower(language);
  std::ranges::replace(whole, '-', '_');
  for (const std::string& code : {whole, text::PlainLanguageCode(language)}) {
    for (const auto& [codes, forms] : table) {
      if (!code.empty() && codes.find(' ' + code + ' ') != std::string_view::npos) return &forms;
    }
  }
  return nullptr;
}

}  // namespace pentad::documents
