#pragma once

#include <memory>
#include <string>
#include <vector>

#include "comm/control/hub.h"
#include "comm/control/member.h"
#include "comm/launcher.h"
#include "comm/world.h"

namespace pentad::comm {

// All that ties this process to the others.
struct Ties {
  std::unique_ptr<Transport> mpi;
  std::unique_ptr<Hub> hub;  // Only the leader has one.
  std::unique_ptr<Member> member;
  std::unique_ptr<Group> world;
  std::vector<Place> places;
};

Ties JoinOverMpi(const Launched& launched);
Ties JoinAt(const std::string& address, int size, int rank);
// A job of one, for the sake of its key-value store.
Ties JoinNobody();

}  // namespace pentad::comm
