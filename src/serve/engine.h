#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "decode/generator.h"
#include "serve/fair_shares.h"
#include "serve/served_model.h"

namespace pentad::serve {

// Continuous batching. Any thread may submit work, and the one in Run decodes it. That thread only
// leaves news for the others to collect, so none of them can hold it up.
class Engine {
  struct Mailbox;

 public:
  struct Work {
    // The sequences to decode, under numbers of the caller's choice.
    std::map<size_t, decode::Request> requests = {};
    // Whether there is news of a sequence before it finishes.
    bool watched = false;
    // Is told that there is news, under the engine's lock, until the job is destroyed.
    std::function<void()> on_news;
  };

  struct Progress {
    bool finished;
    // Until it is finished there is one, with the tokens that all will begin with.
    std::vector<decode::Hypothesis> hypotheses;
  };
  // The latest of each sequence that has moved on.
  using News = std::map<size_t, Progress>;

  // Accepted work. Destroying it cancels whatever is unfinished.
  class Job {
   public:
    // Throws a Refusal if there is no room, or if the engine is stopping.
    Job(Engine& engine, Work work);
    ~Job();
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;

    // Throws a Refusal if the model has failed.
    News TakeNews();
    void Cancel(size_t sequence);

   private:
    Engine& engine_;
    std::shared_ptr<Mailbox> mailbox_;
  };

  struct Limits {
    int64_t jobs;
    int64_t sequences;  // That a job may have to wait for, with its own.
  };

  struct Counts {
    int64_t jobs = 0, sequences = 0;
    int64_t steps = 0, cancelled_sequences = 0;
    bool stopping = false;
  };

  // Decodes one token, so that a model that cannot run fails here.
  Engine(const ServedModel& served, const Limits& limits);

  // Once `asked_to_stop`, it takes no more jobs and returns when all are decoded.
  void Run(const std::function<bool()>& asked_to_stop);

  // Throws a Refusal if not even the smallest job would be accepted now.
  void RequireRoom() const;
  Counts counts() const;
  const Limits& limits() const { return limits_; }

 private:
  struct Started {
    std::shared_ptr<Mailbox> mailbox;
    size_t sequence;
    size_t tokens_told = 0;
  };

  // These run under the lock.
  std::vector<Claim> Claims() const;
  int64_t UnfinishedSequences() const;
  void RequireRoomFor(int64_t sequences) const;
  void DropWithdrawn();
  void StartSequences();
  void Publish(std::vector<decode::Generator::Finished> finished);

  void Step(std::unique_lock<std::mutex>& lock);
  void MakeGenerator();

  const ServedModel& served_;
  const Limits limits_;

  mutable std::mutex mutex_;
  std::condition_variable has_work_;
  std::vector<std::shared_ptr<Mailbox>> jobs_;  // Those served longest ago come first.
  int64_t steps_ = 0, cancelled_sequences_ = 0;
  bool stopping_ = false;

  // Only the thread in Run uses these.
  std::unique_ptr<decode::Generator> generator_;
  std::map<decode::Generator::Ticket, Started> started_;
};

}  // namespace pentad::serve
