// pentad._core: the C++ API as it is. The package around it makes that fit Python.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <tuple>

#include "pentad/pentad.h"

namespace py = pybind11;

namespace pentad {
namespace {

using Flags = std::vector<std::pair<std::string, std::vector<std::string>>>;
using Texts = std::vector<std::string>;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

Settings SettingsOf(const Flags& flags) {
  Settings settings;
  for (const auto& [name, words] : flags) settings.emplace_back(name, words);
  return settings;
}

// Lets Python's signal handlers run. Taking the GIL from a busy thread takes 5 ms, which is longer
// than many a step, so it looks only now and then.
class SignalWatch {
 public:
  void operator()() {
    const auto now = std::chrono::steady_clock::now();
    if (now - last_look_ < std::chrono::milliseconds(100)) return;
    last_look_ = now;
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }

 private:
  std::chrono::steady_clock::time_point last_look_ = std::chrono::steady_clock::now();
};

template <typename T>
py::bytearray BytesOf(const std::vector<T>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)};
}

void BindModel(const py::module_& module) {
  py::class_<Generation>(module, "Generation")
      .def_readonly("texts", &Generation::texts)
      .def_readonly("scores", &Generation::scores)
      .def_readonly("input_tokens_cut", &Generation::input_tokens_cut)
      .def_readonly("hit_length_limit", &Generation::hit_length_limit)
      .def_readonly("flags", &Generation::flags)
      .def_readonly("probabilities", &Generation::probabilities);
  using Doubt = TranslationReport::Doubt;
  py::class_<Doubt>(module, "Doubt")
      .def_readonly("file", &Doubt::file)
      .def_readonly("line", &Doubt::line)
      .def_readonly("source", &Doubt::source)
      .def_readonly("translation", &Doubt::translation)
      .def_readonly("flags", &Doubt::flags);
  py::class_<TranslationReport>(module, "TranslationReport")
      .def_readonly("files", &TranslationReport::files)
      .def_readonly("files_done_before", &TranslationReport::files_done_before)
      .def_readonly("translated", &TranslationReport::translated)
      .def_readonly("reused", &TranslationReport::reused)
      .def_readonly("review", &TranslationReport::review)
      .def_readonly("failures", &TranslationReport::failures);
  py::class_<Encoding>(module, "Encoding")
      .def_readonly("width", &Encoding::width)
      .def("values", [](const Encoding& encoding) { return BytesOf(encoding.values); });
  py::class_<Model>(module, "Model")
      .def(py::init([](const std::string& location, const Flags& flags) {
        const py::gil_scoped_release release;
        return Model(location, SettingsOf(flags));
      }))
      .def(
          "generate",
          [](Model& model, const Texts& inputs, const Flags& flags) {
            return model.Generate(inputs, SettingsOf(flags), SignalWatch());
          },
          WithoutGil())
      .def(
          "translate",
          [](Model& model, const std::string& input, const std::string& output,
             const Flags& flags) {
            return model.Translate(input, output, SettingsOf(flags), SignalWatch());
          },
          WithoutGil())
      .def(
          "score",
          [](Model& model, const Texts& inputs, const Texts& targets) {
            return model.Score(inputs, targets, SignalWatch());
          },
          WithoutGil())
      .def(
          "encode",
          [](Model& model, const Texts& inputs) { return model.Encode(inputs, SignalWatch()); },
          WithoutGil())
      .def("tokenize", &Model::Tokenize, WithoutGil())
      .def("detokenize", &Model::Detokenize, WithoutGil());
}

void BindPod(const py::module_& module) {
  py::class_<Array>(module, "Array")
      .def(py::init([](std::string dtype, std::vector<int64_t> shape, std::string_view bytes) {
        const auto* const first = reinterpret_cast<const std::byte*>(bytes.data());
        return Array{std::move(dtype), std::move(shape), {first, first + bytes.size()}};
      }))
      .def_readonly("dtype", &Array::dtype)
      .def_readonly("shape", &Array::shape)
      .def("values", [](const Array& array) { return BytesOf(array.bytes); });
  py::class_<Pod>(module, "Pod")
      .def(py::init([](const Flags& flags) {
        const py::gil_scoped_release release;
        return Pod(SettingsOf(flags));
      }))
      .def("device_count", &Pod::device_count)
      .def("local_devices", &Pod::local_devices)
      .def("all_to_all", &Pod::AllToAll, WithoutGil())
      .def("all_reduce", &Pod::AllReduce, WithoutGil())
      .def("all_gather", &Pod::AllGather, WithoutGil())
      .def("reduce_scatter", &Pod::ReduceScatter, WithoutGil())
      .def("broadcast", &Pod::Broadcast, WithoutGil())
      .def("permute", &Pod::Permute, WithoutGil());
}

bool TrainWith(const Flags& flags, const py::function& on_log) {
  const py::gil_scoped_release release;
  SignalWatch watch;
  return Train(SettingsOf(flags), [&](const TrainingStep& step) {
    watch();
    if (step.metrics.empty()) return true;
    const py::gil_scoped_acquire gil;
    return on_log(step.step, step.metrics).cast<bool>();
  });
}

int FailJob(const std::string& error) {
  return RunJob([&]() -> int { throw std::runtime_error(error); });
}

}  // namespace
}  // namespace pentad

PYBIND11_MODULE(_core, module) {
  pentad::BindModel(module);
  pentad::BindPod(module);
  module.def("train", pentad::TrainWith);
  module.def("version", pentad::Version);
  module.def("process_index", pentad::ProcessIndex, pentad::WithoutGil());
  module.def("process_count", pentad::ProcessCount, pentad::WithoutGil());
  module.def("fail_job", pentad::FailJob, pentad::WithoutGil());
  module.def("finish_job_at_exit", pentad::FinishJobAtExit);
}
