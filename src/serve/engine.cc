#include "serve/engine.h"

#include <chrono>
#include <string>
#include <tuple>
#include <utility>

#include "base/log.h"
#include "serve/refusal.h"

namespace pentad::serve {

// What a job and the engine share, under the engine's lock.
struct Engine::Mailbox {
  Work work;  // A request leaves it when it is finished or cancelled.
  News news = {};
  std::optional<std::string> failure = {};
  std::condition_variable changed = {};
};

Engine::Job::Job(Engine& engine, Work work)
    : engine_(engine), mailbox_(std::make_shared<Mailbox>()) {
  const int64_t sequences = std::ssize(work.requests);
  mailbox_->work = std::move(work);
  const std::lock_guard lock(engine.mutex_);
  Counts& counts = engine.counts_;
  if (counts.stopping) throw Refusal(Refusal::kStopping, "The server is shutting down.");
  if (counts.jobs >= engine.limits_.jobs ||
      counts.sequences + sequences > engine.limits_.sequences) {
    throw Refusal(Refusal::kBusy,
                  fmt::format("The queue is full, with {} inputs of {} requests. Try again soon.",
                              counts.sequences, counts.jobs));
  }
  if (sequences > 0) engine.queue_.push_back(mailbox_);
  ++counts.jobs;
  counts.sequences += sequences;
  engine.has_work_.notify_one();
}

Engine::Job::~Job() {
  const std::lock_guard lock(engine_.mutex_);
  const auto& requests = mailbox_->work.requests;
  if (!mailbox_->failure) engine_.counts_.cancelled_sequences += std::ssize(requests);
  while (!requests.empty()) engine_.Withdraw(*mailbox_, requests.begin()->first);
  std::erase(engine_.queue_, mailbox_);
  --engine_.counts_.jobs;
}

Engine::News Engine::Job::Wait(double seconds) {
  std::unique_lock lock(engine_.mutex_);
  mailbox_->changed.wait_for(lock, std::chrono::duration<double>(seconds),
                             [&] { return !mailbox_->news.empty() || mailbox_->failure; });
  if (const std::optional<std::string>& failure = mailbox_->failure) {
    throw Refusal(Refusal::kFailed, "Decoding failed: " + *failure);
  }
  return std::exchange(mailbox_->news, {});
}

void Engine::Job::Cancel(size_t sequence) {
  const std::lock_guard lock(engine_.mutex_);
  engine_.Withdraw(*mailbox_, sequence);
  mailbox_->news.erase(sequence);
}

Engine::Engine(const ServedModel& served, const Limits& limits) : served_(served), limits_(limits) {
  const decode::Request probe = {{text::kEosId}, 1};
  GeneratorFor(served.decoding.search).Generate({&probe, 1});
}

void Engine::Run(const std::function<bool()>& asked_to_stop) {
  // A signal handler cannot wake a waiting thread.
  constexpr std::chrono::milliseconds kBetweenLooksAtSignals(50);
  std::unique_lock lock(mutex_);
  while (!counts_.stopping || counts_.jobs > 0) {
    if (!counts_.stopping && asked_to_stop()) {
      counts_.stopping = true;
      LogInfo("Stopping after the {} request(s) under way.", counts_.jobs);
    }
    DropWithdrawn();
    if (started_.empty() && queue_.empty()) {
      has_work_.wait_for(lock, kBetweenLooksAtSignals);
    } else {
      Step(lock);
    }
  }
}

Engine::Counts Engine::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

void Engine::Withdraw(Mailbox& mailbox, size_t sequence) {
  counts_.sequences -= static_cast<int64_t>(mailbox.work.requests.erase(sequence));
}

void Engine::DropWithdrawn() {
  std::erase_if(started_, [&](const auto& entry) {
    const bool withdrawn = !entry.second.mailbox->work.requests.contains(entry.second.sequence);
    if (withdrawn) generator_->Cancel(entry.first);
    return withdrawn;
  });
}

// A turn begins with every waiting job that shares its batch. Later ones join only while no other
// is waiting before them, so each turn ends.
void Engine::StartJobs() {
  const bool turn_begins = started_.empty();
  for (auto next = queue_.begin(); next != queue_.end();) {
    const Work& work = (*next)->work;
    if (!work.search.SharesBatchWith(generator_->options().search)) {
      if (!turn_begins) return;
      ++next;
      continue;
    }
    for (auto [sequence, request] : work.requests) {
      request.search = work.search;
      started_.emplace(generator_->Add(std::move(request)), Started{*next, sequence});
    }
    next = queue_.erase(next);
  }
}

void Engine::Publish(std::vector<decode::Generator::Finished> finished) {
  const auto tell = [](const Started& started, Progress progress) {
    if (!started.mailbox->work.requests.contains(started.sequence)) return;
    started.mailbox->news[started.sequence] = std::move(progress);
    started.mailbox->changed.notify_one();
  };
  for (decode::Generator::Finished& done : finished) {
    const Started started = std::move(started_.extract(done.ticket).mapped());
    tell(started, {true, std::move(done.hypotheses)});
    Withdraw(*started.mailbox, started.sequence);
  }
  for (auto& [ticket, started] : started_) {
    if (!started.mailbox->work.watched) continue;
    std::vector<int32_t> tokens = generator_->TokensSoFar(ticket);
    if (tokens.size() <= started.tokens_told) continue;
    started.tokens_told = tokens.size();
    tell(started, {false, {{std::move(tokens)}}});
  }
}

void Engine::FailStarted(const std::string& reason) {
  for (const auto& [ticket, started] : std::exchange(started_, {})) {
    started.mailbox->failure = reason;
    started.mailbox->changed.notify_one();
  }
}

void Engine::Step(std::unique_lock<std::mutex>& lock) {
  const std::shared_ptr<Mailbox> first = started_.empty() ? queue_.front() : nullptr;
  try {
    if (first) {
      lock.unlock();
      GeneratorFor(first->work.search);
      lock.lock();
    }
    StartJobs();
    lock.unlock();
    std::vector<decode::Generator::Finished> finished = generator_->Step();
    lock.lock();
    ++counts_.steps;
    Publish(std::move(finished));
  } catch (const std::exception& error) {
    generator_.reset();
    LogWarning("decoding failed: {}", error.what());
    if (!lock.owns_lock()) lock.lock();
    FailStarted(error.what());
    if (first && std::erase(queue_, first) > 0) {
      first->failure = error.what();
      first->changed.notify_one();
    }
  }
}

decode::Generator& Engine::GeneratorFor(const decode::SearchOptions& search) {
  if (!generator_ || !search.SharesBatchWith(generator_->options().search)) {
    generator_.reset();
    decode::GeneratorOptions options = served_.decoding;
    options.search = search;
    for (const ServedAdapter& adapter : served_.adapters) {
      options.limits.source = std::max(options.limits.source, adapter.decoding.limits.source);
      options.limits.target = std::max(options.limits.target, adapter.decoding.limits.target);
    }
    generator_ = std::make_unique<decode::Generator>(served_.model, served_.backend, options);
  }
  return *generator_;
}

}  // namespace pentad::serve
