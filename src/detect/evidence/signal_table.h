#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "detect/evidence/findings.h"
#include "detect/evidence/indexes.h"

namespace gpumend {

// Holds the signals of one kernel log, one of each kind, up to `max_signals_per_input`. The cost of an operation does
// not grow with other hosts' signals. A signal keeps its place until a boot ends it or a more serious one replaces it.
class SignalTable {
 public:
  static constexpr std::size_t none = ~std::size_t{0};

  explicit SignalTable(const Catalog& catalog) : catalog_(&catalog) {}

  // Null if no signal is there. The caller may change anything but its kind.
  [[nodiscard]] Signal* at(std::size_t place) {
    return place < signals_.size() && !signals_[place].signature.empty() ? &signals_[place] : nullptr;
  }
  // The place of the signal that `wanted` repeats, or `none`.
  [[nodiscard]] std::size_t find(const Signal& wanted);

  [[nodiscard]] bool full() const { return free_.empty() && signals_.size() >= max_signals_per_input; }
  // Adds a signal of a new kind. In a full table it replaces a less serious signal, or else `none` is returned.
  std::size_t add(Signal signal);

  // The places of the host's signals that no boot has ended.
  [[nodiscard]] const std::set<std::size_t>& current_of(const std::string& host) const;
  // Marks the signal as from an earlier boot. If such a signal of the same kind exists already, the two are merged.
  void end(std::size_t place);

  // Leaves the table empty.
  [[nodiscard]] std::vector<Signal> take();

 private:
  using Seriousness = std::pair<bool, Verdict>;
  [[nodiscard]] Seriousness seriousness_of(const Signal& signal) const;
  Signal remove(std::size_t place);

  const Catalog* catalog_;
  std::vector<Signal> signals_;  // a free place has no signature
  std::vector<std::size_t> free_;
  SignalIndex index_;
  std::map<std::string, std::set<std::size_t>> current_;
  std::set<std::pair<Seriousness, std::size_t>> by_seriousness_;
};

}  // namespace gpumend
