#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace pentad {

// Runs loops on a fixed set of threads, the caller among them. One loop runs at a time.
class ThreadPool {
 public:
  // 0 threads means every available core.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  // Calls body(task, thread) for each task in [0, count) and waits for them all. Tasks go to
  // whichever thread is free, so `thread` may pick scratch memory but must not affect results.
  // Tasks run with denormals flushed to zero. The first exception is rethrown. Allocates nothing.
  template <typename Body>
  void ParallelFor(int64_t count, const Body& body) {
    Run(count, &body, [](const void* context, int64_t task, int thread) {
      (*static_cast<const Body*>(context))(task, thread);
    });
  }

 private:
  using Invoker = void (*)(const void* context, int64_t task, int thread);

  void Run(int64_t count, const void* context, Invoker invoker);
  void RunUnclaimedTasks(int thread);
  void WorkerLoop(int thread);
  template <typename Condition>
  void Await(const Condition& ready);
  void WakeSleepers();

  const void* context_ = nullptr;
  Invoker invoker_ = nullptr;
  int64_t count_ = 0;
  std::exception_ptr failure_;

  // A loop ends when its tasks do, not when every worker has looked in: a worker that the system
  // has descheduled then delays nobody.
  alignas(64) std::atomic<int64_t> unclaimed_ = 0;
  alignas(64) std::atomic<int64_t> unfinished_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

}  // namespace pentad
