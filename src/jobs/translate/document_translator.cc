#include "jobs/translate/document_translator.h"

#include <algorithm>

#include "base/log.h"
#include "base/wording.h"
#include "datasets/pairs.h"
#include "documents/sentences.h"
#include "io/column_names.h"
#include "jobs/translate/t5_prompt.h"
#include "text/languages.h"
#include "text/unicode.h"

namespace pentad::jobs {

namespace {

// A file that names its languages is read in the direction of the translation, whatever its own.
void ForEachPairIn(const io::Paths& paths, const TranslateOptions& options,
                   const text::Languages& languages, const datasets::PairVisitor& visit) {
  datasets::PairFiles files{.paths = paths,
                            .source_column = options.source_column,
                            .target_column = options.target_column,
                            .allow_dropped_rows = true};
  if ((files.source_column + files.target_column).empty() && !languages.source.empty() &&
      !languages.target.empty()) {
    datasets::PairFiles by_language = files;
    by_language.source_column = languages.source;
    by_language.target_column = languages.target;
    bool has_languages = false;
    try {
      return datasets::ForEachPair(by_language, [&](auto&... pair) {
        has_languages = true;
        visit(pair...);
      });
    } catch (const InputError&) {
      if (has_languages) throw;
    }
  }
  datasets::ForEachPair(files, visit);
}

}  // namespace

DocumentTranslator::DocumentTranslator(const LoadedModel& loaded, plan::Settings settings,
                                       const TranslateOptions& options,
                                       std::function<void()> before_each_step) {
  ChooseLanguagesAndPrompt(loaded, settings);
  if (options.glossary.empty() && options.reuse.empty() &&
      !(options.source_column + options.target_column).empty())
    throw InputError(
        "--source-column and --target-column are for the files of --glossary and --reuse.");
  if (!options.glossary.empty()) {
    ForEachPairIn(
        options.glossary, options, {source_language_, target_language_},
        [&](const std::string& term, const std::string& translation, const io::RowPlace& place) {
          constexpr size_t kLongestTerm = 256;
          if (std::max(term.size(), translation.size()) > kLongestTerm)
            throw InputError(
                "{}:{}: a term may have {} bytes. For whole sentences, give the file as --reuse.",
                place.file, place.line, kLongestTerm);
          if (!glossary_.Add(term, translation))
            throw InputError("{}:{}: this term has another translation above. Keep one of them.",
                             place.file, place.line);
        });
  }
  if (!options.reuse.empty()) {
    // In a memory, a later translation corrects an earlier one.
    ForEachPairIn(options.reuse, options, {source_language_, target_language_},
                  [&](const std::string& source, const std::string& target, const io::RowPlace&) {
                    memory_[source] = target;
                  });
  }

  plan::Decoding& search = settings.decoding;
  if (search.raw) settings.Refuse(&search.raw, "a document's markup would not be protected.");
  if (search.n_best > 1) settings.Refuse(&search.n_best, "a document has one translation.");
  search.by_sentence = true;
  if (!glossary_.empty() && search.samples())
    throw InputError("--glossary needs a search, and cannot sample.");
  decode::GeneratorOptions decoding = settings.Generation();
  if (!decoding.text.labels.empty() || decoding.text.raw)
    throw InputError(
        "this model gives labels or belongs to a T5X job, so it cannot translate a document.");
  if (!glossary_.empty()) decoding.widest_beam = decode::BeamForTerms(decoding.search.beam);
  decoding.text.finds_prompts = false;
  decoding.before_each_step = std::move(before_each_step);
  prompt_ = settings.Prompt();
  translator_.emplace(*loaded.model, for_languages_ ? *for_languages_ : *loaded.vocabulary,
                      *loaded.backend, decoding);
}

// A model with no codes of its own is not told the languages, unless it is T5, which takes a
// prompt.
void DocumentTranslator::ChooseLanguagesAndPrompt(const LoadedModel& loaded,
                                                  plan::Settings& settings) {
  const text::Languages& given = settings.vocabulary.languages;
  if (loaded.vocabulary->translates() || !loaded.vocabulary->language_ids().empty()) {
    text::VocabularySpec spec = loaded.vocabulary_spec;
    spec.languages = given;
    for_languages_ = text::MakeVocabulary(spec, "the vocabulary");
    for_languages_->RequireLanguages();
    const auto& [own_source, own] = for_languages_->languages();
    if (text::NamesOneLanguage(own_source)) source_language_ = text::PlainLanguageCode(own_source);
    // A model's own code, such as deu_Latn, is not what a file would say.
    const bool is_usual =
        given.target.size() == 2 || (given.target.size() == 5 && given.target[2] == '-');
    target_language_ = is_usual                      ? given.target
                       : text::NamesOneLanguage(own) ? text::PlainLanguageCode(own)
                                                     : "";
    return;
  }
  source_language_ =
      given.source.empty() ? "en" : text::AnyLanguage(given.source, text::kSourceLanguageFlag);
  if (!given.target.empty())
    target_language_ = text::AnyLanguage(given.target, text::kTargetLanguageFlag);
  std::string& prompt = settings.data.input_template;
  if (LacksTranslationPrompt(settings)) {
    if (target_language_.empty())
      throw InputError(
          "this model must be told what to do. Give --target-language, or its prompt as --template, or --sentences if it needs none.");
    prompt = TranslationPromptFor({source_language_, target_language_}) + "{text}";
    if (std::ranges::count(kT5Sources, text::PlainLanguageCode(source_language_)) == 0 ||
        std::ranges::count(kT5Targets, text::PlainLanguageCode(target_language_)) == 0)
      throw InputError(
          "T5 translates only English into German, French or Romanian. Choose another model or, if this one was trained further, give --template {}.",
          QuotedForShell(prompt));
    LogInfo("The prompt is '{}'.", prompt);
  }
  const auto [asked_source, asked] = LanguagesAskedBy(prompt);
  if (given.source.empty()) source_language_ = asked_source;
  if (target_language_.empty()) target_language_ = asked;
  if (!asked.empty() && text::PlainLanguageCode(target_language_) != asked)
    throw InputError("--target-language is '{}', but the template is '{}'. Change one of them.",
                     given.target, prompt);
}

std::vector<DocumentTranslator::Piece> DocumentTranslator::PiecesOf(
    const documents::Document& document, const documents::Segment& segment) const {
  const documents::Text text = segment.text;
  if (memory_.empty()) return {{segment.text}};
  std::vector<Piece> pieces;
  size_t done = 0;
  const auto reuse = [&](size_t begin, size_t end) {
    const documents::Text wanted = text.substr(begin, end - begin);
    const auto found = memory_.find(text::ToNfc(document.Spelled(segment, wanted)));
    std::optional<std::u32string> marked =
        found != memory_.end() ? document.Marked(segment, wanted, found->second) : std::nullopt;
    if (!marked) return false;
    pieces.push_back({std::u32string(text.substr(done, begin - done))});
    pieces.push_back({std::u32string(wanted), std::move(marked)});
    done = end;
    return true;
  };
  const size_t first = documents::Skip(text, 0, text::IsSpace);
  size_t last = text.size();
  while (last > first && text::IsSpace(text[last - 1])) --last;
  if (!reuse(first, last) && !reuse(0, text.size())) {
    const std::vector<documents::Span> spans =
        documents::FindSpans(text, [](char32_t) { return false; });
    for (const documents::Sentence& sentence : documents::SplitSentences(text, spans))
      reuse(sentence.begin, sentence.end);
  }
  pieces.push_back({std::u32string(text.substr(done))});
  return pieces;
}

decode::Passage DocumentTranslator::PassageOf(std::u32string source) const {
  const decode::PassageMaker& maker = translator_.value().passages();
  const auto made = [&](const decode::TermFinder& terms) {
    return maker.Make(prompt_.InputFor(text::EncodeUtf8(source), {}), 0, {}, terms);
  };
  if (glossary_.empty()) return made({});
  const auto is_known = [&](documents::Text text, const documents::Glossary::Use& use) {
    return maker.Knows(use.translation) && maker.Knows(text.substr(use.begin, use.end - use.begin));
  };
  // A word with a character that the model lacks passes from the input to the output as it is.
  const std::vector<documents::Glossary::Use> uses = glossary_.UsesIn(source);
  for (auto use = uses.rbegin(); use != uses.rend(); ++use) {
    if (!is_known(source, *use))
      source.replace(use->begin, use->end - use->begin, use->translation);
  }
  return made([&](documents::Text sentence) {
    std::vector<documents::Glossary::Use> known = glossary_.UsesIn(sentence);
    std::erase_if(known, [&](const auto& use) { return !is_known(sentence, use); });
    return known;
  });
}

void DocumentTranslator::TranslateAll(const std::vector<std::u32string>& sources) {
  std::vector<Result*> wanted;
  std::vector<decode::Passage> passages;
  for (const std::u32string& source : sources) {
    const auto [entry, is_new] = known_.try_emplace(source, Result{source, {}});
    if (!is_new || std::ranges::none_of(source, documents::IsLetter)) continue;
    wanted.push_back(&entry->second);
    passages.push_back(PassageOf(source));
  }
  auto next = wanted.begin();
  for (const decode::Translation& translation : translator_.value().Translate(passages)) {
    Result* const result = *next++;
    if (!translation.refusal.empty())
      throw InputError("a sentence cannot be translated: {}", translation.refusal);
    const decode::Translation::Output& best = translation.best();
    const std::u32string source = std::move(result->text);
    *result = {text::DecodeUtf8(best.text), translation.flags, best.score, best.tokens};
    // One or two words may well be a name.
    if (result->text == source && std::ranges::count(source, ' ') >= 2)
      result->flags.emplace_back("unchanged");
    if (glossary_.empty()) continue;
    // A sentence in capitals has its terms in capitals too.
    std::vector<std::u32string> terms;
    for (const documents::Glossary::Use& use : glossary_.UsesIn(source))
      terms.push_back(documents::Lowered(use.translation));
    if (!decode::HasTerms(documents::Lowered(result->text), terms))
      result->flags.emplace_back("glossary");
  }
}

documents::Replacements DocumentTranslator::Translate(const documents::Document& document,
                                                      TranslateReport& report,
                                                      const std::function<void(double)>& progress) {
  const std::string& declared = document.declared_language();
  if (!declared.empty() && !target_language_.empty() && text::NamesOneLanguage(declared) &&
      !io::SameLanguage(text::PlainLanguageCode(declared),
                        text::PlainLanguageCode(target_language_)) &&
      !document.segments().empty()) {
    throw InputError(
        "{} is for the language '{:.20}', but the model translates into '{}'. Choose another model or language, or correct the file.",
        document.name(), declared, target_language_);
  }
  // Enough to keep the batch full, and few enough to show progress.
  const auto window = static_cast<size_t>(8 * translator_.value().passages().options().batch_size);
  const std::vector<documents::Segment>& segments = document.segments();
  documents::Replacements replacements;
  known_.clear();
  for (size_t first = 0; first < segments.size(); first += window) {
    std::vector<std::vector<Piece>> pieces;
    std::vector<std::u32string> sources;
    for (const documents::Segment& segment :
         std::span(segments).subspan(first, std::min(window, segments.size() - first))) {
      for (const Piece& piece : pieces.emplace_back(PiecesOf(document, segment))) {
        if (!piece.reused) sources.push_back(piece.source);
      }
    }
    TranslateAll(sources);
    for (size_t index = first; index < first + pieces.size(); ++index) {
      Result whole;
      bool has_reused = false;
      for (const Piece& piece : pieces[index - first]) {
        has_reused |= piece.reused.has_value();
        const Result own = piece.reused ? Result{*piece.reused, {}} : known_.at(piece.source);
        whole.text += own.text;
        whole.score += own.score;
        whole.tokens += own.tokens;
        for (const std::string& flag : own.flags) {
          if (std::ranges::count(whole.flags, flag) == 0) whole.flags.push_back(flag);
        }
      }
      const bool is_reused = has_reused && whole.tokens == 0;
      const documents::Segment& segment = segments[index];
      const std::optional<std::u32string> fitted = whole.text.empty() && !segment.text.empty()
                                                       ? std::nullopt
                                                       : document.Fitted(index, whole.text);
      if (fitted) replacements[index] = {*fitted, is_reused};
      if (fitted) ++(is_reused ? report.reused : report.translated);
      if (!fitted) whole.flags.insert(whole.flags.begin(), "untranslated");
      if (whole.flags.empty()) continue;
      report.doubts.push_back(
          {.file = document.name(),
           .line = document.LineAt(segment.range.begin),
           .source = document.Spelled(segment, segment.text),
           .translation = document.Spelled(segment, fitted.value_or(U"")),
           .flags = whole.flags,
           .score = whole.score / static_cast<double>(std::max<int64_t>(whole.tokens, 1))});
    }
    progress(static_cast<double>(first + pieces.size()) / static_cast<double>(segments.size()));
  }
  return replacements;
}

}  // namespace pentad::jobs
