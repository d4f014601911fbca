#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

#include "data/batch_stream.h"

namespace pentad::data {

// Runs a stream on a background thread, at most `capacity` steps ahead of its reader.
class Prefetcher final : public BatchStream {
 public:
  explicit Prefetcher(std::unique_ptr<BatchStream> stream, size_t capacity = 2);
  // Waits only for the step being made.
  ~Prefetcher() override;

  // If the stream threw, this throws the same once the steps before it have been taken.
  GlobalBatch Next() override;

 private:
  void Produce();

  std::unique_ptr<BatchStream> stream_;
  size_t capacity_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<GlobalBatch> ready_;
  std::exception_ptr failure_;
  bool stopping_ = false;
  std::thread producer_;
};

}  // namespace pentad::data
