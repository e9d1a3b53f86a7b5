#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "model/reading.h"
#include "model/signal.h"

// Each of these finds things in one vector without a search through all of it. It takes in by itself what has been
// appended since the last call, and costs nothing while the vector is short.
namespace gpumend {

class SignalIndex {
 public:
  // The place of the signal that `wanted` repeats, or `signals.size()`.
  [[nodiscard]] std::size_t find(const std::vector<Signal>& signals, const Signal& wanted);

  // Counts `later` into the signal of its kind, or appends it.
  void fold(std::vector<Signal>& signals, const Signal& later);

  // To change the kind of a signal in its place, call one before and the other after.
  void forget(const std::vector<Signal>& signals, std::size_t place);
  void remember(const std::vector<Signal>& signals, std::size_t place);

 private:
  std::unordered_multimap<std::size_t, std::size_t> places_;  // by the hash of the kind
  std::size_t indexed_ = 0;
};

// Counts `later` into `known`, which is of its kind.
void count_into(Signal& known, const Signal& later);

class ReadingIndex {
 public:
  enum class Prefer : bool { first, last };

  // The place of a reading of that host which may be of that part, or `readings.size()`.
  [[nodiscard]] std::size_t find(const std::vector<Reading>& readings, const std::string& host, const Component& part,
                                 Prefer prefer);

  // Joins `later` to the reading at `place`, whose part may so gain a name or an address.
  void update(std::vector<Reading>& readings, std::size_t place, const Reading& later);

 private:
  void remember(const Reading& reading, std::size_t place);

  std::unordered_map<std::size_t, std::vector<std::size_t>> places_;  // by the hash of each thing that names the part
  std::size_t indexed_ = 0;
};

}  // namespace gpumend
