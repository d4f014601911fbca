#include "jobs/distill/labelling.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/system.h"
#include "base/wording.h"
#include "decode/translator.h"
#include "jobs/json_line.h"
#include "text/unicode.h"

namespace pentad::jobs {
namespace {

constexpr int64_t kLeastLabelWindow = 16, kMostLabelWindow = 1024;

uint64_t HoldingKeyOf(const InferRow& row) {
  return Random(HashText(text::ComparisonKey(row.input))).Next();
}

// Empty if the output is fit to learn from.
std::string ReasonToDrop(const decode::Translation& translation) {
  if (!translation.refusal.empty()) return "refused";
  if (translation.best().hit_length_limit) return "unfinished";
  if (text::IsBlank(translation.best().text)) return "empty";
  // A number that is spelt out is flagged too, and so is an input that the user let be cut.
  for (const std::string& flag : translation.flags) {
    if (flag != "numbers" && flag != "truncated") return flag;
  }
  return "";
}

class Labeller {
 public:
  Labeller(const LoadedModel& teacher, bool is_greedy)
      : fields_(teacher.settings.Prompt().FieldColumns()),
        translator_(*teacher.model, *teacher.vocabulary, *teacher.backend,
                    SearchFor(teacher.settings, is_greedy)) {}

  // As JSON Lines.
  std::string Pairs(std::span<const InferRow> rows, int64_t first_id) {
    std::vector<std::string> inputs;
    for (const InferRow& row : rows) inputs.push_back(row.input);
    std::string lines;
    auto next = rows.begin();
    for (const decode::Translation& translation : translator_.Translate(inputs, first_id)) {
      const InferRow& row = *next++;
      if (text::IsBlank(row.input)) continue;
      if (const std::string reason = ReasonToDrop(translation); !reason.empty()) {
        ++dropped_[reason];
        if (first_refusal_.empty() && !translation.refusal.empty())
          first_refusal_ =
              fmt::format(" The first refusal: {}:{}: {}", row.file, row.line, translation.refusal);
        continue;
      }
      JsonLine pair;
      const bool has_fields = row.fields.size() > 1;
      if (!has_fields) pair.Text("source", row.bare());
      for (size_t i = 0; has_fields && i < row.fields.size(); ++i)
        pair.Text(fields_[i].field, row.fields[i]);
      lines += pair.Text("target", translation.best().text).ToString() + '\n';
    }
    return lines;
  }

  bool has_dropped() const { return !dropped_.empty(); }
  std::string DroppedText() const {
    std::vector<std::string> counts;
    for (const auto& [reason, count] : dropped_)
      counts.push_back(fmt::format("{} ({})", WithCommas(count), reason));
    return fmt::format("Left out: {}.{}", fmt::join(counts, ", "), first_refusal_);
  }

 private:
  static decode::GeneratorOptions SearchFor(const plan::Settings& settings, bool is_greedy) {
    plan::Decoding search = settings.decoding;
    if (is_greedy) search.beam = 1;
    return settings.Generation(search);
  }

  std::vector<io::Column> fields_;
  decode::Translator translator_;
  std::map<std::string, int64_t> dropped_;
  std::string first_refusal_;
};

// It also finds the teacher's pace, in ever larger batches.
void LabelHeldOut(const LoadedModel& teacher, const InputSurvey& inputs, double most_seconds,
                  DistillRecord& record) {
  Labeller labeller(teacher, false);
  const double start = MonotonicSeconds();
  std::string pairs;
  int64_t done = 0;
  for (int64_t window = kLeastLabelWindow; done < std::ssize(inputs.held_out); window *= 2) {
    window = std::min(window, std::ssize(inputs.held_out) - done);
    if (static_cast<double>(done + window) * record.seconds_per_input > most_seconds) break;
    pairs += labeller.Pairs(std::span(inputs.held_out).subspan(done, window), done);
    done += window;
    record.seconds_per_input = (MonotonicSeconds() - start) / static_cast<double>(done);
  }
  if (pairs.empty())
    throw InputError(
        "none of the teacher's first {} outputs is fit to learn from. {} Try the teacher with pentad infer --json; it may need a --template.",
        done, labeller.DroppedText());
  // The record comes first, since it marks the file as this job's own.
  const double pace = std::exchange(record.seconds_per_input, 0);
  record.Save();
  WriteFileAtomically(record.held_out(), pairs);
  record.seconds_per_input = pace;
}

}  // namespace

InputSurvey::InputSurvey(io::Paths files, const plan::Settings& settings)
    : reading{.input = std::move(files)} {
  constexpr int64_t kMostHeld = 500, kRowsForEachHeld = 20;
  for (const std::filesystem::path& file : io::ExpandInputs(reading.input)) {
    if (!io::IsRereadable(file))
      throw InputError(
          "distill reads its inputs more than once, so it cannot take {}. Save that to a file.",
          file == "-" ? "standard input" : file.string());
  }
  InferInput input(reading, settings);
  std::map<uint64_t, InferRow> first_by_key;
  for (std::vector<InferRow> window; !(window = input.NextWindow(kMostLabelWindow)).empty();) {
    for (InferRow& row : window) {
      if (!row.fault.empty()) throw InputError("{}", row.fault);
      if (text::IsBlank(row.input)) continue;
      ++rows;
      const uint64_t key = HoldingKeyOf(row);
      first_by_key.try_emplace(key, std::move(row));
      if (std::ssize(first_by_key) > kMostHeld * kRowsForEachHeld)
        first_by_key.erase(--first_by_key.end());
    }
  }
  input.Finish();
  hash = input.hash();
  if (std::ssize(first_by_key) < kRowsForEachHeld)
    throw InputError(
        "there are only {} different inputs. A student needs at least {}, and does far better with thousands.",
        first_by_key.size(), kRowsForEachHeld);
  for (auto& [key, row] : first_by_key) {
    if (std::ssize(held_out) == std::ssize(first_by_key) / kRowsForEachHeld) break;
    held_out.push_back(std::move(row));
    last_held_key_ = key;
  }
}

bool InputSurvey::HoldsOut(const InferRow& row) const {
  return HoldingKeyOf(row) <= last_held_key_;
}

void Label(const LoadedModel& teacher, const InputSurvey& inputs, double most_seconds, double start,
           DistillRecord& record) {
  const double origin = start - record.seconds;
  const plan::Settings& settings = teacher.settings;
  if (record.seconds_per_input == 0) {
    LogInfo("The teacher labels {} inputs.", WithCommas(inputs.rows));
    LabelHeldOut(teacher, inputs, most_seconds / 8, record);
    // A student gains more from three times the inputs than from a beam's better outputs.
    record.is_greedy = static_cast<double>(inputs.rows) * record.seconds_per_input > most_seconds &&
                       settings.decoding.beam > 1 && !settings.decoding.samples() &&
                       !settings.IsGiven(&settings.decoding.beam);
    if (record.is_greedy) LogInfo("To label more in the time, it goes on with a beam of 1.");
    record.Save();
  }

  ResumableOutput output(record.labels(), {});
  InferInput input(inputs.reading, settings);
  const int64_t resumed = output.progress().rows;
  while (input.rows() < resumed &&
         !input.NextWindow(std::min(kMostLabelWindow, resumed - input.rows())).empty()) {
  }
  output.Start({input.rows(), input.hash()});

  Labeller labeller(teacher, record.is_greedy);
  const bool on_terminal = TerminalColumns(stderr) > 0;
  constexpr double kLongestWindowSeconds = 30, kLeastWindows = 20;
  const double affordable =
      std::min(kLongestWindowSeconds, most_seconds / kLeastWindows) / record.seconds_per_input;
  const int64_t window =
      std::llround(std::clamp<double>(affordable, kLeastLabelWindow, kMostLabelWindow));
  for (std::vector<InferRow> rows; !(rows = input.NextWindow(window)).empty();) {
    if (record.seconds >= most_seconds && output.progress().rows > 0) {
      LogWarning(
          "the time for labelling allowed only the first {} rows. More --minutes, in a new --model-dir, would give a better student.",
          WithCommas(output.progress().rows));
      break;
    }
    std::erase_if(rows, [&](const InferRow& row) { return inputs.HoldsOut(row); });
    output.Append(labeller.Pairs(rows, output.progress().rows), {input.rows(), input.hash()});
    record.seconds = MonotonicSeconds() - origin;
    record.Save();
    const std::string status = fmt::format("Labelled {} of {} inputs in {}",
                                           WithCommas(std::min(input.rows(), inputs.rows)),
                                           WithCommas(inputs.rows), DurationText(record.seconds));
    on_terminal ? SetStatusLine(status) : LogLine(status);
  }
  if (on_terminal) SetStatusLine("");
  output.Finish();
  LogInfo("After {}, the teacher's outputs are in {}.", DurationText(record.seconds),
          record.labels().string());
  if (labeller.has_dropped()) LogInfo("{}", labeller.DroppedText());
}

}  // namespace pentad::jobs
