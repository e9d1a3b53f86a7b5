#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "model/reading.h"
#include "model/signal.h"

// Each of these classes finds elements of one vector without a linear search. At each call it first indexes whatever
// has been appended since the last. While the vector is short, it builds no index.
namespace gpumend {

class SignalIndex {
 public:
  // Returns the position of the signal that `wanted` repeats, or `signals.size()`.
  [[nodiscard]] std::size_t find(const std::vector<Signal>& signals, const Signal& wanted);

  // Adds the count of `later` to the signal of the same kind, or appends `later` if there is none.
  void fold(std::vector<Signal>& signals, const Signal& later);

  // To change the kind of a signal in place, call `forget` before and `remember` after.
  void forget(const std::vector<Signal>& signals, std::size_t place);
  void remember(const std::vector<Signal>& signals, std::size_t place);

 private:
  std::unordered_multimap<std::size_t, std::size_t> places_;  // by the hash of the kind
  std::size_t indexed_ = 0;
};

// Adds the count of `later` to `known`, which must be of the same kind.
void count_into(Signal& known, const Signal& later);

class ReadingIndex {
 public:
  enum class Prefer : bool { first, last };

  // Returns the position of a reading on that host which may describe that part, or `readings.size()`.
  [[nodiscard]] std::size_t find(const std::vector<Reading>& readings, const std::string& host, const Component& part,
                                 Prefer prefer);

  // Merges `later` into the reading at `place`, whose part may gain a name or an address from it.
  void update(std::vector<Reading>& readings, std::size_t place, const Reading& later);

 private:
  void remember(const Reading& reading, std::size_t place);

  std::unordered_map<std::size_t, std::vector<std::size_t>> places_;  // by the hash of each thing that names the part
  std::size_t indexed_ = 0;
};

}  // namespace gpumend
