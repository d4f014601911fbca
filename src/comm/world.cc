#include "comm/world.h"

namespace pentad::comm {

Group& World() { return Alone(); }

const std::vector<Place>& Places() {
  static const std::vector<Place> places(1);
  return places;
}

int64_t BytesSent() { return 0; }

}  // namespace pentad::comm
