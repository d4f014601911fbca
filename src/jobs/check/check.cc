#include "jobs/check/check.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/arithmetic.h"
#include "base/log.h"
#include "base/system.h"
#include "base/wording.h"
#include "checkpoint/checkpoint_store.h"
#include "comm/world.h"
#include "jobs/check/data_sample.h"
#include "jobs/check/dry_run.h"
#include "jobs/check/preflight.h"
#include "jobs/check/target_table.h"
#include "jobs/check/venue.h"
#include "jobs/validation.h"
#include "models/t5/published.h"
#include "train/diagnosis.h"

namespace pentad::jobs {
namespace {

using Target = Placement::Target;
using Json = nlohmann::ordered_json;

class Checker {
 public:
  Checker(PreparedRun& run, Venue& venue, const CheckOptions& options,
          const std::function<void(std::string_view)>& print)
      : run_(run),
        workload_(run.workload),
        machine_(run.settings.machine),
        options_(options),
        print_(print),
        venue_(venue),
        placement_(venue.placement) {
    if (run.corpus) TakeSample();
    workload_ = run.workload;
  }

  CheckResult Run() {
    CheckAll();
    found_["ok"] = found_["faults"].empty();
    return {static_cast<int>(found_["faults"].size()),
            found_.dump(-1, ' ', false, Json::error_handler_t::replace)};
  }

 private:
  void CheckAll() {
    found_["target"] = venue_.hardware.name;
    found_["precision"] = NameOf(placement_.precision);
    const text::SpecialIds& special = run_.settings.vocabulary.special;
    for (const std::string& line : DescribeSample(sample_, special.unknown)) print_(line);
    if (sample_.empty())
      print_("Data:     none was named, so rows are taken to be full to the length limits.");
    std::optional<DeviceWork> work;
    try {
      const std::optional<Workload> fitted =
          FitToMemory(workload_, placement_, run_.freedom.HarmlessFor(workload_.model));
      workload_ = fitted.value_or(workload_);
      work.emplace(workload_, placement_);
    } catch (const InputError& error) {
      return Fault(error.what());
    }
    found_["parameters"] = work->parameters;
    Say("Model:    {} parameters, with matmuls in {}.", WithCommas(work->parameters),
        NameOf(placement_.precision));
    CheckMesh(*work);
    CheckMemory(*work);
    CheckOps(*work);
    EstimateTime(*work);
    if (!found_["faults"].empty()) return;
    if (!venue_.lack.empty()) Note("nothing is compiled for the target, since " + venue_.lack);
    try {
      if (venue_.absent) {
        CompileAhead(*work);
      } else if (venue_.opened.plugin) {
        Compile();
      }
    } catch (const Error& error) {
      return Fault(error.what());
    }
    if (options_.compare) Compare();
  }

  template <typename... Args>
  void Say(fmt::format_string<Args...> format, Args&&... args) const {
    print_(fmt::format(format, std::forward<Args>(args)...));
  }

  void Fault(const std::string& text) {
    found_["faults"].push_back(text);
    print_("FAULT:    " + text);
  }

  void Note(const std::string& text) {
    found_["notes"].push_back(text);
    print_("Note:     " + text);
  }

  // Takes the first steps, and makes the workload's shape the largest of them.
  void TakeSample() {
    constexpr int64_t kEnoughSteps = 50, kEnoughTokens = 200000;
    const Validation checked(run_);
    const auto stream = run_.corpus->Stream(run_.vocabulary, run_.stream);
    const int64_t steps =
        std::clamp<int64_t>(run_.Limits().steps.value_or(kEnoughSteps), 1, kEnoughSteps);
    for (int64_t tokens = 0, largest = 0; std::ssize(sample_) < steps && tokens < kEnoughTokens;) {
      const data::GlobalBatch& step = sample_.emplace_back(stream->Next());
      tokens += step.source_tokens + step.target_tokens;
      for (const data::Batch& part : step.micro_batches) {
        models::BatchShape shape = models::BatchShape::Of(part.features);
        shape.rows *= std::ssize(step.micro_batches);
        const int64_t places = shape.rows * (shape.source_length + shape.target_length);
        if (places > std::exchange(largest, std::max(largest, places))) run_.workload.shape = shape;
      }
    }
  }

  void CheckMesh(const DeviceWork& work) {
    const models::BatchShape& shape = workload_.shape;
    found_["mesh"] = {{"data", work.mesh.data},
                      {"model_parallel", work.mesh.model},
                      {"zero", placement_.mesh.zero}};
    found_["step"] = {{"rows", shape.rows},
                      {"source_length", shape.source_length},
                      {"target_length", shape.target_length},
                      {"micro_batches", workload_.micro_batches},
                      {"rematerialize", workload_.model.rematerialize()}};
    Say("Step:     up to {} rows of {} + {} tokens, in {} part(s), on {} data shard(s) by {} model "
        "shard(s).",
        shape.rows, shape.source_length, shape.target_length, workload_.micro_batches,
        work.mesh.data, work.mesh.model);
    for (const std::string& note : MeshNotes(workload_, placement_)) Note(note + ".");
    if (const int64_t parts = work.mesh.data * workload_.micro_batches;
        run_.stream.batch_size % parts != 0) {
      Note(fmt::format(
          "a batch of {} does not divide into {} parts, so some are padded with rows of no weight. "
          "A batch of {} would waste nothing.",
          run_.stream.batch_size, parts, RoundUp(run_.stream.batch_size, parts)));
    }
  }

  void CheckMemory(const DeviceWork& work) {
    const MemoryEstimate memory = EstimateMemory(workload_, placement_, work);
    found_["memory"] = {{"estimated_bytes", memory.total()},
                        {"device_bytes", placement_.memory_bytes},
                        {"weight_bytes", work.weight_bytes},
                        {"gradient_bytes", work.gradient_bytes},
                        {"optimizer_bytes", work.optimizer_bytes}};
    Say("Memory:   about {} of each device's {}: weights {}, gradients {}, optimiser {}, "
        "activations {}, validation {}.",
        BytesText(memory.total()), BytesText(placement_.memory_bytes), BytesText(work.weight_bytes),
        BytesText(work.gradient_bytes), BytesText(work.optimizer_bytes),
        BytesText(memory.activation_bytes), BytesText(memory.validation_bytes));
    if (placement_.target == Target::kCpu) {
      // Where there is room, a save copies its share of the state.
      const int64_t copy = (work.weight_bytes + work.optimizer_bytes) /
                           (placement_.mesh.zero == 3 ? 1 : work.mesh.data);
      Say("Peak:     about {} for each process, with the program, its data and the copy that a "
          "save makes.",
          BytesText(memory.total() + program_bytes_ + copy));
    }
    if (const std::string change = DescribeFit(run_.workload, workload_, placement_);
        !change.empty())
      Note(change);
    if (memory.total() > placement_.memory_bytes) Fault(ExplainShortage(workload_, placement_));
  }

  void CheckOps(const DeviceWork& work) {
    std::vector<std::string> faults = FaultsOnTarget(*work.accumulate, placement_);
    if (faults.empty()) faults = FaultsOnTarget(*work.apply, placement_);
    Say("Ops:      {} for {}, by a table of known limits.",
        faults.empty() ? "all pass" : "some fail", placement_.name());
    for (const std::string& fault : faults) Fault(fault);
  }

  void EstimateTime(const DeviceWork& work) {
    const Hardware& hardware = venue_.hardware;
    const double fill = FillOf(sample_, workload_.shape);
    const StepCost cost = EstimateStep(workload_, placement_, work, hardware, fill);
    found_["step_seconds"] = cost.seconds();
    Say("Time:     an estimate of {:.3g} s a step, with {} at {:.3g} TFLOP/s as each device{}.",
        cost.seconds(), hardware.name, hardware.gflops / 1e3,
        placement_.devices == 1
            ? ""
            : fmt::format(": {:.3g} s computing and {:.3g} s sending {}, if they do not overlap",
                          cost.compute_seconds, cost.communication_seconds,
                          BytesText(cost.bytes_sent)));
    EstimateRun(cost.seconds());
    if (const auto faster =
            FindFasterMesh(run_.workload, placement_, run_.freedom.HarmlessFor(workload_.model),
                           hardware, fill, cost.seconds())) {
      found_["faster_mesh"] = {{"model_parallel", faster->mesh.model_parallel},
                               {"zero", faster->mesh.zero},
                               {"step_seconds", faster->seconds}};
      Say("Mesh:     --model-parallel {} --zero {} fits, and would take about {:.3g} s a step.",
          faster->mesh.model_parallel, faster->mesh.zero, faster->seconds);
    }
  }

  void EstimateRun(double step_seconds) {
    train::RunLimits limits = run_.Limits();
    // An epoch of no data has no length.
    if (!run_.corpus && !run_.settings.IsGiven(&run_.settings.run.steps)) limits.steps.reset();
    if (!limits.steps && !limits.seconds)
      return Say("Run:      give --steps or --data for the time of the whole run.");
    const double seconds = std::min(
        limits.seconds.value_or(INFINITY),
        limits.steps ? static_cast<double>(std::max<int64_t>(*limits.steps - run_.state.step, 0)) *
                           step_seconds
                     : INFINITY);
    found_["run_seconds"] = seconds;
    Say("Run:      {} for {} steps, without compiling, validating and saving. The estimate counts only matmuls and collectives, so a small model takes much longer.",
        seconds < 1 ? "under a second" : "about " + DurationText(seconds),
        WithCommas(std::llround(seconds / step_seconds)));
  }

  void Compile() {
    int64_t bytes = 0;
    CompileStep(workload_, *venue_.opened.backend,
                [&](const std::string&, int64_t, const Executable& program) {
                  bytes = std::max(bytes, program.temporary_bytes());
                });
    Say("Compiled: for {}{}.", venue_.opened.plugin->about().platform,
        bytes > 0 ? ", where activations take " + BytesText(bytes) : "");
  }

  void CompileAhead(const DeviceWork& work) {
    std::optional<decode::GeneratorOptions> validation;
    if (workload_.validates) {
      validation = run_.settings.Generation();
      validation->search = {.steering = validation->search.steering};
    }
    std::optional<xla::ProgramCost> step;
    Json programs;
    DryRun(workload_, validation, venue_.absent, placement_.mesh, [&](const RunProgram& program) {
      const auto& [cost, variable_bytes, file] = program.written;
      Json& entry = programs.emplace_back(Json{{"name", program.name},
                                               {"runs_per_step", program.runs_per_step},
                                               {"variable_bytes", variable_bytes}});
      if (!file.empty()) entry["file"] = file.string();
      if (!cost) return Say("Program:  {}: {}", program.name, file.string());
      entry.update({{"kernels", cost->kernels},
                    {"bytes_moved", cost->bytes_moved},
                    {"temporary_bytes", cost->temporary_bytes}});
      Say("Program:  {}: {} kernels move {}, and need {} beside the variables.", program.name,
          WithCommas(cost->kernels), BytesText(cost->bytes_moved),
          BytesText(cost->temporary_bytes));
      if (program.runs_per_step == 0) return;
      const xla::ProgramCost before = step.value_or(xla::ProgramCost());
      step = {before.kernels + program.runs_per_step * cost->kernels,
              before.bytes_moved + program.runs_per_step * cost->bytes_moved,
              std::max(before.temporary_bytes, cost->temporary_bytes)};
    });
    found_["programs"] = programs;
    if (!step) return;
    const int64_t memory =
        work.weight_bytes + work.gradient_bytes + work.optimizer_bytes + step->temporary_bytes;
    found_["compiled"] = {
        {"kernels", step->kernels}, {"bytes_moved", step->bytes_moved}, {"memory_bytes", memory}};
    Say("Compiled: for an H100, and not run. A step is {} kernels, moves {}, and needs {} of each device.",
        WithCommas(step->kernels), BytesText(step->bytes_moved), BytesText(memory));
    if (memory > placement_.memory_bytes) {
      Fault(fmt::format(
          "the compiled step needs {}, but a device has {}. Raise --micro-batches, or give --rematerialize or --zero 3.",
          BytesText(memory), BytesText(placement_.memory_bytes)));
    }
  }

  // Each back end is set beside the one that it answers to.
  void Compare() {
    if (sample_.empty()) throw InputError("--compare takes a step, so it needs --data");
    if (comm::World().size() > 1) throw InputError("--compare runs in one process");
    plan::Settings judge;
    judge.machine.backend = machine_.backend == "cpu" ? "reference" : "cpu";
    if (machine_.backend != "xla" && machine_.precision == "f64")
      throw InputError("--compare runs here, so {} needs --backend xla", machine_.precision);
    OpenedBackend& opened = venue_.opened;
    if (!opened.backend) opened = OpenBackend(run_.settings);
    const std::unique_ptr<Backend> other = MakeBackend(judge);
    const auto model = workload_.model.Make();
    train::Trainer own(*model, *workload_.optimizer, *opened.backend, workload_.trainer);
    train::Trainer its(*model, *workload_.optimizer, *other, workload_.trainer);
    for (train::Trainer* trainer : {&own, &its}) trainer->Begin(run_.state.weights, {});
    const double tolerance = placement_.precision == xla::Precision::kBf16 ? 0.05 : 1e-3;
    if (const auto place = train::FirstDifference(own, its, sample_[0], tolerance)) {
      return Fault(fmt::format("{} and {} first part at {}", machine_.backend,
                               judge.machine.backend, *place));
    }
    Say("Compared: {} and {} agree within {} at every op of one step, forward and backward.",
        machine_.backend, judge.machine.backend, tolerance);
  }

  PreparedRun& run_;
  std::vector<data::GlobalBatch> sample_;
  Workload workload_;
  const plan::Machine& machine_;
  const CheckOptions& options_;
  const std::function<void(std::string_view)>& print_;
  Venue& venue_;
  const Placement& placement_;
  const int64_t program_bytes_ = ResidentMemoryBytes();
  Json found_ = {{"ok", true}, {"faults", Json::array()}, {"notes", Json::array()}};
};

// A directory that has a checkpoint would be resumed, so its settings count.
StartingPoint StartOnPaper(const plan::Plan& plan) {
  if (plan.asked.run.model_dir.empty()) return StartAfresh(plan);
  const checkpoint::CheckpointStore store(plan.asked.run.model_dir);
  const std::optional<int64_t> step = store.Latest();
  return step ? StartFrom(store.Load(*step, checkpoint::Contents::kNoOptimizer),
                          store.FolderOf(*step), plan)
              : StartAfresh(plan);
}

int64_t VocabularySizeWithoutData(const StartingPoint& start) {
  constexpr int64_t kUsualSize = 32000;
  const plan::Vocabulary& vocabulary = start.settings.vocabulary;
  if (start.has_model() || vocabulary.kind == text::VocabularySpec::Kind::kBytes)
    return vocabulary.SizeWith(start.state.vocabulary);
  if (const int64_t rows = start.settings.architecture().shape().vocab_size; rows > 0)
    return vocabulary.size.value_or(rows);
  const auto variant =
      std::ranges::find(models::T5Variants(), vocabulary.file, &models::T5Variant::vocabulary);
  return vocabulary.size.value_or(!vocabulary.file.empty() && variant != models::T5Variants().end()
                                      ? variant->vocab_size
                                      : kUsualSize);
}

}  // namespace

CheckResult CheckTraining(const plan::Plan& plan, const CheckOptions& options,
                          const std::function<void(std::string_view)>& print) {
  StartingPoint start = StartOnPaper(plan);
  if (options.target.empty() || options.target == "cpu") ChooseCpuPrecision(start.settings);
  const plan::Settings settings = start.settings;
  const data::CorpusSummary full_rows{
      .examples = 1 << 20,
      .vocab_size = VocabularySizeWithoutData(start),
      .source_tokens = static_cast<double>(settings.data.limits.source),
      .target_tokens = static_cast<double>(settings.data.limits.target)};
  Venue venue(settings, options);
  const auto gflops = [&] {
    const bool is_here = venue.opened.plugin ? PlacementOf(settings.machine, venue.opened).target ==
                                                   venue.placement.target
                                             : !venue.placement.is_accelerator();
    return is_here ? ExpectedGflops(settings.machine, venue.opened)
                   : venue.hardware.gflops * venue.placement.devices;
  };
  PreparedRun run(std::move(start), plan.format, gflops, full_rows);
  return Checker(run, venue, options, print).Run();
}

}  // namespace pentad::jobs
