#pragma once

#include <cmath>
#include <cstdint>

#include "base/time.h"

namespace gpumend::replay {

// Random numbers that depend on the question, and not on the order of asking, so that every policy has the same luck.
// For example, the second repair of one fault passes validation under all policies or under none.
class Draws {
 public:
  enum class Of : std::uint8_t { checkpoint, catching, relapse, approval, breaker, job, arrival, node, kind, length };

  explicit Draws(std::uint64_t seed) : seed_(seed) {}

  // From 0 up to, but not including, 1.
  [[nodiscard]] double share(Of what, std::uint64_t subject, std::uint64_t turn = 0) const {
    const std::uint64_t bits = mix(mix(mix(mix(seed_) + static_cast<std::uint64_t>(what)) + subject) + turn);
    return static_cast<double>(bits >> 11U) * 0x1p-53;
  }

  // Exponential.
  [[nodiscard]] Duration wait(Duration mean, Of what, std::uint64_t subject, std::uint64_t turn = 0) const {
    return std::chrono::round<Duration>(mean * -std::log1p(-share(what, subject, turn)));
  }

 private:
  // SplitMix64.
  static std::uint64_t mix(std::uint64_t bits) {
    bits += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27U) * 0x94d049bb133111eb;
    return bits ^ bits >> 31U;
  }

  std::uint64_t seed_;
};

}  // namespace gpumend::replay
