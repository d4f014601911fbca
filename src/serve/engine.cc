#include "serve/engine.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/log.h"
#include "decode/passage.h"
#include "serve/refusal.h"

namespace pentad::serve {

// What a job and the engine share, under the engine's lock.
struct Engine::Mailbox {
  Work work;                      // A request leaves it when it starts.
  std::set<size_t> running = {};  // Until they are finished or cancelled.
  News news = {};
  std::optional<std::string> failure = {};

  int64_t unfinished() const { return std::ssize(work.requests) + std::ssize(running); }

  void Withdraw() {
    work.requests.clear();
    running.clear();
  }

  void Tell(size_t sequence, Progress progress) {
    if (!running.contains(sequence)) return;
    if (news.empty()) work.on_news();
    news[sequence] = std::move(progress);
  }

  void Fail(const std::string& reason) {
    Withdraw();
    failure = reason;
    work.on_news();
  }
};

Engine::Job::Job(Engine& engine, Work work)
    : engine_(engine), mailbox_(std::make_shared<Mailbox>()) {
  mailbox_->work = std::move(work);
  const std::lock_guard lock(engine.mutex_);
  engine.RequireRoomFor(mailbox_->unfinished());
  engine.jobs_.push_back(mailbox_);
  engine.has_work_.notify_one();
}

Engine::Job::~Job() {
  const std::lock_guard lock(engine_.mutex_);
  engine_.cancelled_sequences_ += mailbox_->unfinished();
  mailbox_->Withdraw();
  std::erase(engine_.jobs_, mailbox_);
}

Engine::News Engine::Job::TakeNews() {
  const std::lock_guard lock(engine_.mutex_);
  if (const std::optional<std::string>& failure = mailbox_->failure) {
    throw Refusal(Refusal::kFailed, "Decoding failed: " + *failure);
  }
  return std::exchange(mailbox_->news, {});
}

void Engine::Job::Cancel(size_t sequence) {
  const std::lock_guard lock(engine_.mutex_);
  mailbox_->work.requests.erase(sequence);
  mailbox_->running.erase(sequence);
  mailbox_->news.erase(sequence);
}

Engine::Engine(const ServedModel& served, const Limits& limits) : served_(served), limits_(limits) {
  MakeGenerator();
  const decode::Request probe = {{served.vocabulary.special().end}, 1};
  generator_->Generate({&probe, 1});
}

void Engine::Run(const std::function<bool()>& asked_to_stop) {
  // A signal handler cannot wake a waiting thread.
  constexpr std::chrono::milliseconds kBetweenLooksAtSignals(50);
  std::unique_lock lock(mutex_);
  while (true) {
    if (!stopping_ && asked_to_stop()) {
      stopping_ = true;
      LogInfo("Stopping after the {} request(s) under way.", jobs_.size());
    }
    DropWithdrawn();
    if (UnfinishedSequences() > 0) {
      Step(lock);
    } else if (stopping_) {
      return;
    } else {
      has_work_.wait_for(lock, kBetweenLooksAtSignals);
    }
  }
}

void Engine::RequireRoom() const {
  const std::lock_guard lock(mutex_);
  RequireRoomFor(1);
}

Engine::Counts Engine::counts() const {
  const std::lock_guard lock(mutex_);
  return {.jobs = std::ssize(jobs_),
          .sequences = UnfinishedSequences(),
          .steps = steps_,
          .cancelled_sequences = cancelled_sequences_,
          .stopping = stopping_};
}

std::vector<Claim> Engine::Claims() const {
  std::vector<Claim> claims;
  for (const std::shared_ptr<Mailbox>& job : jobs_) {
    claims.push_back(
        {.waiting = std::ssize(job->work.requests), .started = std::ssize(job->running)});
  }
  return claims;
}

int64_t Engine::UnfinishedSequences() const {
  int64_t total = 0;
  for (const std::shared_ptr<Mailbox>& job : jobs_) total += job->unfinished();
  return total;
}

void Engine::RequireRoomFor(int64_t sequences) const {
  if (stopping_) throw Refusal(Refusal::kStopping, "The server is shutting down.");
  if (std::ssize(jobs_) < limits_.jobs && QueueSeenBy(sequences, Claims()) <= limits_.sequences) {
    return;
  }
  throw Refusal(Refusal::kBusy,
                fmt::format("The queue is full, with {} inputs of {} requests. Try again soon.",
                            UnfinishedSequences(), jobs_.size()));
}

void Engine::DropWithdrawn() {
  std::erase_if(started_, [&](const auto& entry) {
    const bool withdrawn = !entry.second.mailbox->running.contains(entry.second.sequence);
    if (withdrawn) generator_->Cancel(entry.first);
    return withdrawn;
  });
}

// The generator is given only what it has room for, since it starts inputs in the order they came.
void Engine::StartSequences() {
  std::set<std::shared_ptr<Mailbox>> served;
  for (const size_t place : InputsToStart(Claims(), served_.decoding.batch_size)) {
    const std::shared_ptr<Mailbox>& job = *served.insert(jobs_[place]).first;
    auto next = job->work.requests.extract(job->work.requests.begin());
    job->running.insert(next.key());
    started_.emplace(generator_->Add(std::move(next.mapped())), Started{job, next.key()});
  }
  std::stable_partition(jobs_.begin(), jobs_.end(),
                        [&](const auto& job) { return !served.contains(job); });
}

void Engine::Publish(std::vector<decode::Generator::Finished> finished) {
  for (decode::Generator::Finished& done : finished) {
    const Started started = std::move(started_.extract(done.ticket).mapped());
    started.mailbox->Tell(started.sequence,
                          {.finished = true, .hypotheses = std::move(done.hypotheses)});
    started.mailbox->running.erase(started.sequence);
  }
  for (auto& [ticket, started] : started_) {
    if (!started.mailbox->work.watched) continue;
    std::vector<int32_t> tokens = generator_->TokensSoFar(ticket);
    if (tokens.size() <= started.tokens_told) continue;
    started.tokens_told = tokens.size();
    started.mailbox->Tell(started.sequence,
                          {.finished = false, .hypotheses = {{std::move(tokens)}}});
  }
}

void Engine::Step(std::unique_lock<std::mutex>& lock) {
  try {
    if (!generator_) {
      lock.unlock();
      MakeGenerator();
      lock.lock();
    }
    StartSequences();
    lock.unlock();
    std::vector<decode::Generator::Finished> finished = generator_->Step();
    lock.lock();
    ++steps_;
    Publish(std::move(finished));
  } catch (const std::exception& error) {
    const bool had_generator = std::exchange(generator_, nullptr) != nullptr;
    LogWarning("decoding failed: {}", error.what());
    if (!lock.owns_lock()) lock.lock();
    started_.clear();
    for (const std::shared_ptr<Mailbox>& job : jobs_) {
      if (had_generator ? !job->running.empty() : job->unfinished() > 0) job->Fail(error.what());
    }
  }
}

void Engine::MakeGenerator() {
  decode::GeneratorOptions options =
      decode::PassageMaker(served_.vocabulary, served_.decoding).options();
  // A model with labels has a hypothesis for each.
  int64_t widest = std::max(options.search.beam, std::ssize(options.text.labels));
  for (const ServedAdapter& adapter : served_.adapters) {
    const decode::GeneratorOptions& own = adapter.decoding;
    options.limits.source = std::max(options.limits.source, own.limits.source);
    options.limits.target = std::max(options.limits.target, own.limits.target);
    widest = std::max({widest, own.search.beam, std::ssize(own.text.labels)});
  }
  options.widest_beam = widest;
  generator_ = std::make_unique<decode::Generator>(served_.model, served_.backend, options);
}

}  // namespace pentad::serve
