// XLA's real CPU plugin, with the fault that PENTAD_PLANT names put in front of it.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "backends/xla/pjrt/c_api.h"

namespace {

namespace pjrt = pentad::xla::pjrt;
using Function = pjrt::Error* (*)(void*);

const Function* real_functions = nullptr;

std::string Plant() {
  return std::getenv("PENTAD_PLANT") != nullptr ? std::getenv("PENTAD_PLANT") : "";
}

// Errors that are made here are told from the real plugin's by their address.
struct {
  pjrt::ErrorCode code;
  std::string message;
} own_error;

pjrt::Error* OwnError(pjrt::ErrorCode code, const char* message, size_t size) {
  own_error = {code, {message, size}};
  return reinterpret_cast<pjrt::Error*>(&own_error);
}

pjrt::Error* OwnError(pjrt::ErrorCode code, const std::string& message) {
  return OwnError(code, message.data(), message.size());
}

template <typename Fields>
pjrt::Error* AboutError(void* arguments) {
  Fields& call = static_cast<pjrt::Sized<Fields>*>(arguments)->fields;
  if (call.error != reinterpret_cast<pjrt::Error*>(&own_error))
    return real_functions[Fields::kSlot](arguments);
  if constexpr (std::is_same_v<Fields, pjrt::ErrorGetCode>) call.code = own_error.code;
  if constexpr (std::is_same_v<Fields, pjrt::ErrorMessage>) {
    call.message = own_error.message.data();
    call.message_size = own_error.message.size();
  }
  return nullptr;
}

pjrt::Error* Compile(void* arguments) {
  const pjrt::Program& program =
      static_cast<pjrt::Sized<pjrt::ClientCompile>*>(arguments)->fields.program->fields;
  const std::string text(program.code, program.code_size), plant = Plant();
  if (plant == "counts" && text.find("top_k") != std::string::npos)
    std::fputs("compiled a step\n", stderr);
  if (plant == "no-memory") return OwnError(pjrt::kResourceExhausted, "Ran out of memory in hbm");
  if (plant.starts_with("lacks ") && text.find(plant.substr(6)) != std::string::npos) {
    return OwnError(pjrt::kInternal, "Socket closed. The worker may have restarted.");
  }
  if (plant == "misreads" && text.find("stablehlo.tanh") != std::string::npos) {
    std::string changed = text;
    for (size_t at; (at = changed.find("stablehlo.tanh")) != std::string::npos;)
      changed.replace(at + 10, 4, "sine");
    auto& call = static_cast<pjrt::Sized<pjrt::ClientCompile>*>(arguments)->fields;
    const pjrt::Padded<pjrt::Program> other{
        .fields = {changed.data(), changed.size(), program.format, program.format_size}};
    call.program = &other;
    return real_functions[pjrt::ClientCompile::kSlot](arguments);
  }
  return real_functions[pjrt::ClientCompile::kSlot](arguments);
}

// Does what a GPU plugin does at its start: each process posts something, and reads the others'.
pjrt::Error* Meet(void* arguments) {
  const pjrt::ClientCreate& create =
      static_cast<pjrt::Sized<pjrt::ClientCreate>*>(arguments)->fields;
  int64_t node = -1, nodes = 0;
  for (size_t i = 0; i < create.num_options; ++i) {
    const pjrt::NamedValue& option = create.create_options[i].fields;
    if (std::string(option.name, option.name_size) == "node_id") node = option.integer;
    if (std::string(option.name, option.name_size) == "num_nodes") nodes = option.integer;
  }
  pjrt::MakeError make_error = OwnError;
  const auto value_of = [](int64_t index) {
    return std::string("from\0", 5) + std::to_string(index);
  };
  const std::string key = "topology/" + std::to_string(node), value = value_of(node);
  pjrt::Sized<pjrt::KeyValuePut> put{.fields = {key.data(), key.size(), value.data(), value.size(),
                                                &make_error, create.kv_put_user_arg}};
  if (pjrt::Error* error = create.kv_put_callback(&put)) return error;
  int64_t met = 0;
  for (int64_t other = 0; other < nodes; ++other) {
    const std::string wanted = "topology/" + std::to_string(other);
    pjrt::Sized<pjrt::KeyValueGet> get{
        .fields = {
            wanted.data(), wanted.size(), 20000, &make_error, create.kv_get_user_arg, {}, {}, {}}};
    if (pjrt::Error* error = create.kv_get_callback(&get)) return error;
    met += std::string(get.fields.value, get.fields.value_size) == value_of(other) ? 1 : 0;
    get.fields.value_deleter_callback(get.fields.value);
  }
  pjrt::Sized<pjrt::KeyValueTryGet> absent{
      .fields = {"none", 4, &make_error, create.kv_try_get_user_arg, {}, {}, {}}};
  pjrt::Sized<pjrt::KeyValueGet> late{
      .fields = {"none", 4, 50, &make_error, create.kv_get_user_arg, {}, {}, {}}};
  const bool refused =
      create.kv_try_get_callback(&absent) != nullptr && own_error.code == pjrt::kNotFound &&
      create.kv_get_callback(&late) != nullptr && own_error.code == pjrt::kDeadlineExceeded;
  return OwnError(pjrt::kInternal,
                  "met " + std::to_string(met) + (refused ? " and missed the absent key" : ""));
}

}  // namespace

extern "C" const pjrt::ApiHeader* GetPjrtApi() {
  if (Plant() == "announces") std::puts("the planted plugin was loaded");
  const char* const file = std::getenv("PENTAD_REAL_PLUGIN");
  void* const library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  const auto* real = reinterpret_cast<decltype(&GetPjrtApi)>(dlsym(library, "GetPjrtApi"))();
  real_functions = reinterpret_cast<const Function*>(real + 1);
  static std::vector<uint64_t> table(real->struct_size / 8);
  std::memcpy(table.data(), real, real->struct_size);
  auto* const api = reinterpret_cast<pjrt::ApiHeader*>(table.data());
  auto* const functions = reinterpret_cast<Function*>(api + 1);
  functions[pjrt::ErrorDestroy::kSlot] = AboutError<pjrt::ErrorDestroy>;
  functions[pjrt::ErrorMessage::kSlot] = AboutError<pjrt::ErrorMessage>;
  functions[pjrt::ErrorGetCode::kSlot] = AboutError<pjrt::ErrorGetCode>;
  functions[pjrt::ClientCompile::kSlot] = Compile;
  if (Plant() == "meets") functions[pjrt::ClientCreate::kSlot] = Meet;
  if (Plant() == "old") api->version.fields = {0, 40};
  if (Plant() == "new") api->version.fields = {1, 2};
  return api;
}

// It also stands in for NVIDIA's management library, with one GPU that is as busy as the plant
// says.
extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** /*gpu*/) { return index == 0 ? 0 : 2; }
int nvmlDeviceGetUtilizationRates(void* /*gpu*/, unsigned* percents) {
  percents[0] = Plant() == "busy" ? 90 : 0;
  return 0;
}
int nvmlDeviceGetName(void* /*gpu*/, char* name, unsigned size) {
  return std::snprintf(name, size, "Planted GPU") < 0;
}
}
