#pragma once

#include <cstdint>
#include <random>

#include "base/time.h"

namespace gpumend::sim {

// The standard's distributions differ between libraries, and a seed must mean the same run everywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : bits_(seed) {}

  std::size_t below(std::size_t limit) { return bits_() % limit; }
  bool percent(std::size_t chance) { return below(100) < chance; }
  Duration between(Duration least, Duration most) {
    return least + Duration(below(static_cast<std::size_t>((most - least).count()) + 1));
  }
  template <class Items>
  auto& one_of(Items& items) {
    return items[below(items.size())];
  }

 private:
  std::mt19937_64 bits_;
};

}  // namespace gpumend::sim
