#include "data/prefetcher.h"

#include "base/error.h"

namespace pentad::data {

Prefetcher::Prefetcher(std::unique_ptr<BatchStream> stream, size_t capacity)
    : stream_(std::move(stream)), capacity_(capacity) {
  if (capacity == 0) throw Error("a prefetcher needs room for at least one step");
  producer_ = std::thread([this] { Produce(); });
}

Prefetcher::~Prefetcher() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  producer_.join();
}

GlobalBatch Prefetcher::Next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !ready_.empty() || failure_; });
  if (ready_.empty()) std::rethrow_exception(failure_);
  GlobalBatch step = std::move(ready_.front());
  ready_.pop_front();
  changed_.notify_all();
  return step;
}

void Prefetcher::Produce() {
  try {
    while (true) {
      GlobalBatch step = stream_->Next();
      std::unique_lock lock(mutex_);
      ready_.push_back(std::move(step));
      changed_.notify_all();
      changed_.wait(lock, [this] { return stopping_ || ready_.size() < capacity_; });
      if (stopping_) return;
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    changed_.notify_all();
  }
}

}  // namespace pentad::data
