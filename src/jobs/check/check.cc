#include "jobs/check/check.h"

#include <algorithm>

#include <utility>
#include "base/arithmetic.h"
#include "base/log.h"
#include "base/system.h"
#include "base/wording.h"
#include "checkpoint/checkpoint_store.h"
#include "comm/world.h"
#include "jobs/check/cost_model.h"
#include "jobs/check/data_sample.h"
#include "jobs/check/preflight.h"
#include "jobs/check/target_table.h"
#include "jobs/validation.h"
#include "models/t5/published.h"
#include "train/diagnosis.h"

namespace pentad::jobs {
namespace {

using Target = Placement::Target;

class Checker {
 public:
  Checker(PreparedRun& run, const CheckOptions& options,
          const std::function<void(std::string_view)>& print)
      : run_(run),
        workload_(run.workload),
        machine_(run.settings.machine),
        options_(options),
        print_(print) {
    if (run.corpus) TakeSample();
    workload_ = run.workload;
  }

  int Run() {
    Place();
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
      Fault(error.what());
      return faults_;
    }
    Say("Model:    {} parameters.", WithCommas(work->parameters));
    CheckMesh(*work);
    CheckMemory(*work);
    CheckOps(*work);
    EstimateTime(*work);
    if (opened_.plugin && faults_ == 0) Compile();
    if (options_.compare && faults_ == 0) Compare();
    return faults_;
  }

 private:
  template <typename... Args>
  void Say(fmt::format_string<Args...> format, Args&&... args) const {
    print_(fmt::format(format, std::forward<Args>(args)...));
  }

  void Fault(const std::string& text) {
    ++faults_;
    print_("FAULT:    " + text);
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

  // The back end is opened only if it is the target. Otherwise the devices are on paper.
  void Place() {
    plan::Machine on_paper = machine_;
    on_paper.devices = 0;
    on_paper.precision.clear();
    RefuseFlagsOfOtherBackends(on_paper);
    if (machine_.backend == "xla") {
      try {
        xla::ChoosePlugin(machine_.plugin);
        has_plugin_ = true;
      } catch (const InputError& error) {
        if (options_.target.empty() || options_.compare) throw;
        Say("Plugin:   nothing is compiled: {}", error.what());
      }
    }
    if (has_plugin_) {
      opened_ = OpenBackend(run_.settings);
      placement_ = PlacementOf(machine_, opened_);
    } else {
      placement_.devices = std::max(machine_.devices, comm::World().size());
      placement_.mesh = MeshFor(machine_, placement_.devices);
      placement_.threads = ThreadsFor(machine_);
      placement_.memory_bytes = AvailableMemoryBytes();
    }
    const Target named = options_.target == "gpu" ? Target::kGpu : Target::kTpu;
    const bool is_other =
        !options_.target.empty() && options_.target != "cpu" && named != placement_.target;
    if (is_other) placement_.target = named;
    if (options_.target == "cpu" && placement_.target != Target::kCpu &&
        placement_.target != Target::kXlaCpu) {
      throw InputError("--target cpu contradicts the plugin, which is for a {}. Give --plugin cpu.",
                       placement_.name());
    }
    if (placement_.target != Target::kCpu || !machine_.precision.empty())
      placement_.precision = PrecisionFor(machine_, placement_.is_accelerator());
    hardware_ = TypicalHardware(placement_);
    if (is_other) {
      placement_.memory_bytes = hardware_.memory_bytes;
      placement_.fuses_attention =
          named == Target::kGpu && placement_.precision == xla::Precision::kBf16;
    }
    if (machine_.memory_gib > 0)
      placement_.memory_bytes = static_cast<int64_t>(machine_.memory_gib * 0x1p30);
    if (options_.tflops < 0 || options_.bandwidth < 0)
      throw InputError("--tflops and --bandwidth must be above 0");
    if (options_.tflops > 0) hardware_.gflops = options_.tflops * 1e3;
    if (options_.bandwidth > 0) hardware_.far_bandwidth = options_.bandwidth;
  }

  void CheckMesh(const DeviceWork& work) const {
    const models::BatchShape& shape = workload_.shape;
    Say("Step:     up to {} rows of {} + {} tokens, in {} part(s), on {} data shard(s) by {} model "
        "shard(s).",
        shape.rows, shape.source_length, shape.target_length, workload_.micro_batches,
        work.mesh.data, work.mesh.model);
    for (const std::string& note : MeshNotes(workload_, placement_))
      print_("Note:     " + note + ".");
    if (const int64_t parts = work.mesh.data * workload_.micro_batches;
        run_.stream.batch_size % parts != 0) {
      Say("Note:     a batch of {} does not divide into {} parts, so some are padded with rows of "
          "no weight. "
          "A batch of {} would waste nothing.",
          run_.stream.batch_size, parts, RoundUp(run_.stream.batch_size, parts));
    }
  }

  void CheckMemory(const DeviceWork& work) {
    const MemoryEstimate memory = EstimateMemory(workload_, placement_, work);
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
      print_("Note:     " + change);
    if (memory.total() > placement_.memory_bytes) Fault(ExplainShortage(workload_, placement_));
  }

  void CheckOps(const DeviceWork& work) {
    std::vector<std::string> faults = FaultsOnTarget(*work.accumulate, placement_);
    if (faults.empty()) faults = FaultsOnTarget(*work.apply, placement_);
    Say("Ops:      {} for {}. That verdict comes from a table of known limits, not from the "
        "device.",
        faults.empty() ? "all pass" : "some fail", placement_.name());
    for (const std::string& fault : faults) Fault(fault);
  }

  void EstimateTime(const DeviceWork& work) const {
    const StepCost cost =
        EstimateStep(workload_, placement_, work, hardware_, FillOf(sample_, workload_.shape));
    Say("Time:     an estimate of {:.3g} s a step, with {} at {:.3g} TFLOP/s as each device{}.",
        cost.compute_seconds + cost.communication_seconds, hardware_.name, hardware_.gflops / 1e3,
        placement_.devices == 1
            ? ""
            : fmt::format(": {:.3g} s computing and {:.3g} s sending {}, if they do not overlap",
                          cost.compute_seconds, cost.communication_seconds,
                          BytesText(cost.bytes_sent)));
  }

  void Compile() {
    const auto model = workload_.model.Make();
    const train::Trainer trainer(*model, *workload_.optimizer, *opened_.backend, workload_.trainer);
    opened_.backend->DeclareVariables(trainer.graphs().optimizer_state(),
                                      VariableRole::kOptimizerState);
    Graph accumulate, apply;
    trainer.graphs().BuildAccumulate(
        accumulate, MicroBatchShape(workload_, opened_.backend->place().mesh), true);
    trainer.graphs().BuildApply(apply);
    try {
      const int64_t bytes = std::max(opened_.backend->Compile(accumulate, {})->temporary_bytes(),
                                     opened_.backend->Compile(apply, {})->temporary_bytes());
      Say("Compiled: for {}{}.", opened_.plugin->about().platform,
          bytes > 0 ? ", where activations take " + BytesText(bytes) : "");
    } catch (const Error& error) {
      Fault(error.what());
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
    if (!opened_.backend) opened_ = OpenBackend(run_.settings);
    const std::unique_ptr<Backend> other = MakeBackend(judge);
    const auto model = workload_.model.Make();
    train::Trainer own(*model, *workload_.optimizer, *opened_.backend, workload_.trainer);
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
  const int64_t program_bytes_ = ResidentMemoryBytes();
  bool has_plugin_ = false;
  OpenedBackend opened_;
  Placement placement_;
  Hardware hardware_;
  int faults_ = 0;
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

int CheckTraining(const plan::Plan& plan, const CheckOptions& options,
                  const std::function<void(std::string_view)>& print) {
  StartingPoint start = StartOnPaper(plan);
  if (options.target.empty() || options.target == "cpu") ChooseCpuPrecision(start.settings);
  const plan::Settings settings = start.settings;
  const data::CorpusSummary full_rows{
      .examples = 1 << 20,
      .vocab_size = VocabularySizeWithoutData(start),
      .source_tokens = static_cast<double>(settings.data.limits.source),
      .target_tokens = static_cast<double>(settings.data.limits.target)};
  const auto gflops = [&] {
    return ExpectedGflops(settings.machine, settings.machine.backend == "xla"
                                                ? OpenBackend(settings)
                                                : OpenedBackend{});
  };
  PreparedRun run(std::move(start), plan.format, gflops, full_rows);
  return Checker(run, options, print).Run();
}

}  // namespace pentad::jobs
