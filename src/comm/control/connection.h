#pragma once

#include <poll.h>

#include <cstdint>
#include <string>
#include <vector>

#include "comm/control/socket.h"

namespace pentad::comm {

// What the hub and the members of a job tell each other.
struct Message {
  enum Kind : int64_t {
    kHello,     // number: rank; extra: size; key: the job's name; text: host
    kWelcome,   // All have said hello.
    kBeat,      // The sender is alive.
    kPut,       // number: request; key; text: value
    kGet,       // number: request; extra: milliseconds to wait; key
    kAnswer,    // number: request; extra: whether there is a value; text: value
    kMail,      // number: the receiver on the way in, the sender on the way out; text: payload
    kFinished,  // number: exit status; text: the error, if any
    kRelease,   // All have finished. number: exit status; text: the error, if any
    kAbort,     // End now. number: exit status; extra: whether a link may be cut; text: the error
  };

  Kind kind;
  int64_t number = 0, extra = 0;
  std::string key = {}, text = {};
};

// Of a message's key and text together.
inline constexpr size_t kMostMessageBytes = 64 << 20;

// Messages over a socket. No call blocks.
class Connection {
 public:
  explicit Connection(Socket socket);

  void Send(const Message& message);
  // Writes what it can of the messages sent so far, and says whether that was all.
  bool Flush();
  // The messages that have arrived. One longer than `most_bytes` closes the connection.
  std::vector<Message> Receive(size_t most_bytes = kMostMessageBytes);

  bool closed() const { return socket_.descriptor() < 0; }
  void Close() { socket_ = Socket(); }
  double silent_seconds() const;
  // What to wait for before calling Flush and Receive again.
  pollfd events() const;

 private:
  Socket socket_;
  std::string incoming_, outgoing_;
  size_t written_ = 0;
  double last_heard_;
};

// Often enough that a busy host can miss many, and that a short timeout is kept closely.
double BeatSeconds(double timeout_seconds);

// A death is reported only after this long. If all ranks are being ended, none is then blamed; and
// the launcher learns first of the one that died, so the job gets that one's exit status.
inline constexpr double kMourningSeconds = 0.25;

// The errors that name lost ranks.
std::string DeathNotice(const std::string& ranks);
std::string SilenceNotice(const std::string& ranks, const std::string& listener, double seconds);

}  // namespace pentad::comm
