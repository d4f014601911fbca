#include "backends/xla/pjrt/key_value_callbacks.h"

#include <algorithm>
#include <exception>

namespace pentad::xla {
namespace {

template <typename Fields>
comm::KeyValueStore& StoreOf(const Fields& call) {
  return *static_cast<comm::KeyValueStore*>(call.user_arg);
}

template <typename Fields>
std::string KeyOf(const Fields& call) {
  return "xla/" + std::string(call.key, call.key_size);
}

template <typename Fields>
pjrt::Error* Refuse(const Fields& call, pjrt::ErrorCode code, const std::string& message) {
  return (*call.callback_error)(code, message.data(), message.size());
}

// No exception may cross into the plugin.
template <typename Fields>
pjrt::Error* Fetch(Fields& call, double seconds, pjrt::ErrorCode if_absent) {
  try {
    const std::optional<std::string> value = StoreOf(call).Get(KeyOf(call), seconds);
    if (!value) return Refuse(call, if_absent, "no process has put the key " + KeyOf(call));
    call.value = new char[value->size() + 1]();
    call.value_size = value->size();
    call.value_deleter_callback = [](char* bytes) { delete[] bytes; };
    std::ranges::copy(*value, call.value);
    return nullptr;
  } catch (const std::exception& error) {
    return Refuse(call, pjrt::kInternal, error.what());
  }
}

pjrt::Error* PutValue(pjrt::Sized<pjrt::KeyValuePut>* arguments) {
  const pjrt::KeyValuePut& call = arguments->fields;
  try {
    StoreOf(call).Put(KeyOf(call), {call.value, call.value_size});
    return nullptr;
  } catch (const std::exception& error) {
    return Refuse(call, pjrt::kInternal, error.what());
  }
}

}  // namespace

void SetKeyValueCallbacks(comm::KeyValueStore& store, pjrt::ClientCreate& arguments) {
  arguments.kv_put_callback = PutValue;
  arguments.kv_get_callback = [](pjrt::Sized<pjrt::KeyValueGet>* call) {
    return Fetch(call->fields, call->fields.timeout_in_ms / 1000.0, pjrt::kDeadlineExceeded);
  };
  arguments.kv_try_get_callback = [](pjrt::Sized<pjrt::KeyValueTryGet>* call) {
    return Fetch(call->fields, 0, pjrt::kNotFound);
  };
  arguments.kv_put_user_arg = arguments.kv_get_user_arg = arguments.kv_try_get_user_arg = &store;
}

}  // namespace pentad::xla
