#include "text/tokenizer/classes.h"

#include <algorithm>

#include "base/error.h"
#include "base/parsing.h"

namespace pentad::text {
namespace {

// Each list is in the order of its ids.
constexpr std::string_view kMbart25Codes =
    "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT "
    "lv_LV my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN";
constexpr std::string_view kFurtherMbart50Codes =
    "af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF "
    "pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI";
constexpr std::string_view kM2m100Codes =
    "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu "
    "ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr "
    "ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr "
    "uk ur uz vi wo xh yi yo zh zu";
constexpr std::string_view kWmt21Codes = "en ha is ja cs ru zh de";
constexpr std::string_view kNllbCodes =
    "ace_Arab ace_Latn acm_Arab acq_Arab aeb_Arab afr_Latn ajp_Arab aka_Latn amh_Ethi apc_Arab "
    "arb_Arab ars_Arab ary_Arab arz_Arab asm_Beng ast_Latn awa_Deva ayr_Latn azb_Arab azj_Latn "
    "bak_Cyrl bam_Latn ban_Latn bel_Cyrl bem_Latn ben_Beng bho_Deva bjn_Arab bjn_Latn bod_Tibt "
    "bos_Latn bug_Latn bul_Cyrl cat_Latn ceb_Latn ces_Latn cjk_Latn ckb_Arab crh_Latn cym_Latn "
    "dan_Latn deu_Latn dik_Latn dyu_Latn dzo_Tibt ell_Grek eng_Latn epo_Latn est_Latn eus_Latn "
    "ewe_Latn fao_Latn pes_Arab fij_Latn fin_Latn fon_Latn fra_Latn fur_Latn fuv_Latn gla_Latn "
    "gle_Latn glg_Latn grn_Latn guj_Gujr hat_Latn hau_Latn heb_Hebr hin_Deva hne_Deva hrv_Latn "
    "hun_Latn hye_Armn ibo_Latn ilo_Latn ind_Latn isl_Latn ita_Latn jav_Latn jpn_Jpan kab_Latn "
    "kac_Latn kam_Latn kan_Knda kas_Arab kas_Deva kat_Geor knc_Arab knc_Latn kaz_Cyrl kbp_Latn "
    "kea_Latn khm_Khmr kik_Latn kin_Latn kir_Cyrl kmb_Latn kon_Latn kor_Hang kmr_Latn lao_Laoo "
    "lvs_Latn lij_Latn lim_Latn lin_Latn lit_Latn lmo_Latn ltg_Latn ltz_Latn lua_Latn lug_Latn "
    "luo_Latn lus_Latn mag_Deva mai_Deva mal_Mlym mar_Deva min_Latn mkd_Cyrl plt_Latn mlt_Latn "
    "mni_Beng khk_Cyrl mos_Latn mri_Latn zsm_Latn mya_Mymr nld_Latn nno_Latn nob_Latn npi_Deva "
    "nso_Latn nus_Latn nya_Latn oci_Latn gaz_Latn ory_Orya pag_Latn pan_Guru pap_Latn pol_Latn "
    "por_Latn prs_Arab pbt_Arab quy_Latn ron_Latn run_Latn rus_Cyrl sag_Latn san_Deva sat_Beng "
    "scn_Latn shn_Mymr sin_Sinh slk_Latn slv_Latn smo_Latn sna_Latn snd_Arab som_Latn sot_Latn "
    "spa_Latn als_Latn srd_Latn srp_Cyrl ssw_Latn sun_Latn swe_Latn swh_Latn szl_Latn tam_Taml "
    "tat_Cyrl tel_Telu tgk_Cyrl tgl_Latn tha_Thai tir_Ethi taq_Latn taq_Tfng tpi_Latn tsn_Latn "
    "tso_Latn tuk_Latn tum_Latn tur_Latn twi_Latn tzm_Tfng uig_Arab ukr_Cyrl umb_Latn urd_Arab "
    "uzn_Latn vec_Latn vie_Latn war_Latn wol_Latn xho_Latn ydd_Hebr yor_Latn yue_Hant zho_Hans "
    "zho_Hant zul_Latn";

void AppendCodes(std::string_view list, std::string_view around, std::vector<std::string>& codes) {
  for (const std::string_view code : SplitAt(' ', list))
    codes.push_back(fmt::format("{0}{1}{0}", around, code));
}

constexpr ClassTraits kClasses[] = {
    {TokenizerClass::kBart, "RobertaTokenizer", "bart", Splitting::kBpe, ""},
    {TokenizerClass::kMbart25, "MBartTokenizer", "mbart", Splitting::kUnigram, "en_XX"},
    {TokenizerClass::kMbart50, "MBart50Tokenizer", "mbart", Splitting::kUnigram, "en_XX"},
    {TokenizerClass::kM2m100, "M2M100Tokenizer", "m2m_100", Splitting::kSentencePiece, "__en__"},
    {TokenizerClass::kNllb, "NllbTokenizer", "m2m_100", Splitting::kBpe, "eng_Latn"},
    {TokenizerClass::kMarian, "MarianTokenizer", "marian", Splitting::kSentencePiece, ">>eng<<"},
    {TokenizerClass::kPegasus, "PegasusTokenizer", "pegasus", Splitting::kUnigram, ""},
    {TokenizerClass::kGemma, "GemmaTokenizer", "t5gemma", Splitting::kBpe, ""}};

bool IsLowerCaseWord(std::string_view word) {
  return word.size() >= 2 && word.size() <= 3 &&
         std::ranges::all_of(word, [](char letter) { return letter >= 'a' && letter <= 'z'; });
}

}  // namespace

const ClassTraits& TraitsOf(TokenizerClass kind) {
  return *std::ranges::find(kClasses, kind, &ClassTraits::kind);
}

const ClassTraits* ClassNamed(std::string_view name) {
  if (name.ends_with("Fast")) name.remove_suffix(4);
  if (name == "BartTokenizer") return &TraitsOf(TokenizerClass::kBart);
  const ClassTraits* found = std::ranges::find(kClasses, name, &ClassTraits::name);
  return found != std::end(kClasses) ? found : nullptr;
}

const ClassTraits* ClassOfModelType(std::string_view model_type) {
  const ClassTraits* found = std::ranges::find(kClasses, model_type, &ClassTraits::model_type);
  return found != std::end(kClasses) ? found : nullptr;
}

std::vector<std::string> BuiltInCodes(TokenizerClass kind, std::string_view code_set) {
  using enum TokenizerClass;
  std::vector<std::string> codes;
  if (kind == kMbart25 || kind == kMbart50) AppendCodes(kMbart25Codes, "", codes);
  if (kind == kMbart50) AppendCodes(kFurtherMbart50Codes, "", codes);
  if (kind == kNllb) AppendCodes(kNllbCodes, "", codes);
  if (kind == kM2m100) AppendCodes(code_set == "wmt21" ? kWmt21Codes : kM2m100Codes, "__", codes);
  return codes;
}

bool HasShapeOfCode(TokenizerClass kind, std::string_view token) {
  if (TraitsOf(kind).example_code.empty() || token.size() < 5) return false;
  if (kind == TokenizerClass::kMarian) return token.starts_with(">>") && token.ends_with("<<");
  if (kind == TokenizerClass::kM2m100) {
    return token.starts_with("__") && token.ends_with("__") &&
           IsLowerCaseWord(token.substr(2, std::min(token.find('_', 2), token.size() - 2) - 2));
  }
  const std::vector<std::string_view> parts = SplitAt('_', token);
  return parts.size() == 2 && IsLowerCaseWord(parts[0]) &&
         (parts[1].size() == 2 || parts[1].size() == 4) && parts[1][0] >= 'A' && parts[1][0] <= 'Z';
}

}  // namespace pentad::text
