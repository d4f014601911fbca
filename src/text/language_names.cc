#include "text/language_names.h"

#include <algorithm>

#include "base/parsing.h"

namespace pentad::text {
namespace {

// A macrolanguage is followed by the member that is usually meant, as "ara" is by "arb".
constexpr std::string_view kLanguageTable =
    "abkhaz:ab,abk afar:aa,aar afrikaans:af,afr akan:ak,aka albanian:sq,sqi,als amharic:am,amh "
    "arabic:ar,ara,arb aragonese:an,arg armenian:hy,hye assamese:as,asm asturian:ast avar:av,ava "
    "aymara:ay,aym,ayr azerbaijani:az,aze,azj bambara:bm,bam bashkir:ba,bak basque:eu,eus "
    "belarusian:be,bel bengali:bn,ben bislama:bi,bis bokmal:nb,nob,no,nor bosnian:bs,bos "
    "breton:br,bre bulgarian:bg,bul burmese:my,mya cantonese:yue catalan:ca,cat cebuano:ceb "
    "chamorro:ch,cha chechen:ce,che chichewa:ny,nya chinese:zh,zho,cmn chuvash:cv,chv "
    "cornish:kw,cor corsican:co,cos cree:cr,cre croatian:hr,hrv czech:cs,ces danish:da,dan "
    "dhivehi:dv,div dutch:nl,nld dzongkha:dz,dzo english:en,eng esperanto:eo,epo "
    "estonian:et,est,ekk ewe:ee,ewe faroese:fo,fao fijian:fj,fij finnish:fi,fin french:fr,fra "
    "frisian:fy,fry fula:ff,ful,fuv gaelic:gd,gla galician:gl,glg ganda:lg,lug georgian:ka,kat "
    "german:de,deu greek:el,ell greenlandic:kl,kal guarani:gn,grn gujarati:gu,guj haitian:ht,hat "
    "hausa:ha,hau hebrew:he,heb,iw herero:hz,her hindi:hi,hin hiri_motu:ho,hmo hungarian:hu,hun "
    "icelandic:is,isl ido:io,ido igbo:ig,ibo ilocano:ilo indonesian:id,ind interlingua:ia,ina "
    "interlingue:ie,ile inuktitut:iu,iku inupiaq:ik,ipk irish:ga,gle italian:it,ita "
    "japanese:ja,jpn javanese:jv,jav kannada:kn,kan kanuri:kr,kau,knc kashmiri:ks,kas "
    "kazakh:kk,kaz khmer:km,khm kikuyu:ki,kik kinyarwanda:rw,kin komi:kv,kom kongo:kg,kon "
    "korean:ko,kor kurdish:ku,kur,kmr kwanyama:kj,kua kyrgyz:ky,kir lao:lo,lao latin:la,lat "
    "latvian:lv,lav,lvs limburgish:li,lim lingala:ln,lin lithuanian:lt,lit luba_katanga:lu,lub "
    "luxembourgish:lb,ltz macedonian:mk,mkd malagasy:mg,mlg,plt malay:ms,msa,zsm,zlm "
    "malayalam:ml,mal maltese:mt,mlt manx:gv,glv maori:mi,mri marathi:mr,mar marshallese:mh,mah "
    "mongolian:mn,mon,khk nauruan:na,nau navajo:nv,nav ndonga:ng,ndo nepali:ne,nep,npi "
    "north_ndebele:nd,nde northern_sami:se,sme northern_sotho:nso,ns norwegian:no,nor,nob,nb "
    "nynorsk:nn,nno occitan:oc,oci odia:or,ori,ory ojibwe:oj,oji oromo:om,orm,gaz "
    "ossetian:os,oss pali:pi,pli pashto:ps,pus,pbt persian:fa,fas,pes polish:pl,pol "
    "portuguese:pt,por punjabi:pa,pan quechua:qu,que,quy romanian:ro,ron romansh:rm,roh "
    "rundi:rn,run russian:ru,rus samoan:sm,smo sango:sg,sag sanskrit:sa,san sardinian:sc,srd "
    "serbian:sr,srp shona:sn,sna sindhi:sd,snd sinhala:si,sin slovak:sk,slk slovenian:sl,slv "
    "somali:so,som sotho:st,sot south_ndebele:nr,nbl spanish:es,spa sundanese:su,sun "
    "swahili:sw,swa,swh swati:ss,ssw swedish:sv,swe tagalog:tl,tgl,fil tahitian:ty,tah "
    "tajik:tg,tgk tamil:ta,tam tatar:tt,tat telugu:te,tel thai:th,tha tibetan:bo,bod "
    "tigrinya:ti,tir tongan:to,ton tsonga:ts,tso tswana:tn,tsn turkish:tr,tur turkmen:tk,tuk "
    "twi:tw,twi ukrainian:uk,ukr urdu:ur,urd uyghur:ug,uig uzbek:uz,uzb,uzn venda:ve,ven "
    "vietnamese:vi,vie volapuk:vo,vol walloon:wa,wln welsh:cy,cym wolof:wo,wol xhosa:xh,xho "
    "yiddish:yi,yid,ydd yoruba:yo,yor zhuang:za,zha zulu:zu,zul";

}  // namespace

const std::vector<KnownLanguage>& KnownLanguages() {
  static const std::vector<KnownLanguage> languages = [] {
    std::vector<KnownLanguage> parsed;
    for (const std::string_view row : SplitAt(' ', kLanguageTable)) {
      const size_t colon = row.find(':');
      const std::vector<std::string_view> codes = SplitAt(',', row.substr(colon + 1));
      parsed.push_back({std::string(row.substr(0, colon)), {codes.begin(), codes.end()}});
    }
    return parsed;
  }();
  return languages;
}

const KnownLanguage* LookUpLanguage(std::string_view word) {
  const KnownLanguage* found = nullptr;
  for (const KnownLanguage& language : KnownLanguages()) {
    if (language.name == word || language.codes[0] == word) return &language;
    if (found == nullptr && std::ranges::count(language.codes, word) > 0) found = &language;
  }
  return found;
}

std::string EnglishNameOf(std::string_view code) {
  const KnownLanguage* const known = LookUpLanguage(code);
  std::string name = known != nullptr ? known->name : "";
  for (size_t i = 0; i < name.size(); ++i) {
    if ((i == 0 || name[i - 1] == ' ') && name[i] >= 'a' && name[i] <= 'z')
      name[i] = static_cast<char>(name[i] - 'a' + 'A');
  }
  return name;
}

}  // namespace pentad::text
