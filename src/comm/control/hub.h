#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "comm/control/connection.h"

namespace pentad::comm {

// What the hub and its members must agree on.
struct JobTerms {
  std::string name;  // Whoever does not know it is not let in.
  int size = 1;
  double timeout_seconds = 0, start_timeout_seconds = 0;  // 0 means no limit.
};

// A thread of rank 0 to which every rank, 0 too, has a connection. It keeps the key-value store,
// passes on mail, watches for lost ranks and decides how the job ends.
class Hub {
 public:
  Hub(JobTerms terms, Socket listener, Socket to_own_member);
  ~Hub();

 private:
  struct Rank {
    std::optional<Connection> connection;
    std::optional<Message> finished;
  };
  struct Waiter {
    int rank;
    Message request;
    double deadline;
  };

  void Run();
  void WaitForEvents();
  void AdmitNewcomers();
  void Admit(Connection& connection, const Message& hello);
  void Handle(int rank, Message message);
  void AnswerWaiters();
  // The message that ends the job, if it is time.
  std::optional<Message> Verdict();
  Message Outcome(Message::Kind kind) const;
  void TellAll(const Message& message);
  template <typename Test>
  std::vector<int> RanksThat(const Test& test) const;

  const JobTerms terms_;
  Socket listener_;
  std::vector<Connection> newcomers_;
  std::vector<Rank> ranks_;
  std::vector<std::string> hosts_;
  std::map<std::string, std::string> values_;
  std::vector<Waiter> waiters_;
  const double started_;
  std::optional<double> first_death_, first_failure_;
  std::optional<Message> ending_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace pentad::comm
