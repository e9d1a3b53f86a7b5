#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "model/diagnosis.h"

namespace gpumend {

// The signals of a node's current boot that have not been dealt with. Repeats are kept as counts, and the set has a
// fixed greatest size, so a storm of log lines cannot make it grow.
class SignalSet {
 public:
  using Filter = std::function<bool(const Signal&)>;

  [[nodiscard]] const std::vector<Signal>& all() const { return signals_; }
  [[nodiscard]] bool empty() const { return signals_.empty(); }
  [[nodiscard]] bool has(std::string_view signature) const;
  // The signal of the same kind on the same part, or null.
  [[nodiscard]] const Signal* find(const Signal& like) const;

  // Takes a signal that has just been reported. It replaces one of its kind that is too old to count with it, and a
  // line of the log replaces a check's finding of the same.
  void take(const Signal& signal, const Catalog& catalog);
  // Drops the least serious signals, if there are too many.
  void limit_size(const Catalog& catalog);
  // Adds its count to the signal of its kind, or else adds the signal.
  void put_back(const Signal& signal);
  // Adds it, unless there is one of its kind.
  void add_if_new(const Signal& signal);

  // Removes the signals that the diagnosis rests on, and returns them.
  std::vector<Signal> set_aside(const Diagnosis& diagnosis);
  // Returns whether it removed any.
  bool remove_if(const Filter& filter);
  void keep_only(std::vector<Signal> signals) { signals_ = std::move(signals); }
  void clear() { signals_.clear(); }
  // For adding what is known of each signal's part.
  void edit_parts(const std::function<void(Component&)>& edit);

  // Removes each muted fault with all that it explains, so that it does not strike when the mute ends. Returns the
  // diagnoses that were muted.
  std::vector<Diagnosis> remove_muted(const Catalog& catalog, const std::function<bool(std::string_view)>& is_muted);
  // Forgets the muted faults too, for when the node has restarted or no mute is left.
  void forget_muted() { muted_.clear(); }

  bool operator==(const SignalSet&) const = default;

 private:
  template <class Visitor>
  friend void signal_fields(Visitor& field, SignalSet& value);

  std::vector<Signal> signals_;
  std::vector<Signal> muted_;  // the root causes that were muted, kept to explain their later symptoms
};

}  // namespace gpumend
