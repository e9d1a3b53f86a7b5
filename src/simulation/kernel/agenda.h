#pragma once

#include <functional>
#include <map>

#include "base/time.h"

namespace gpumend::sim {

// What is going to happen in a simulated world. Things that are due at the same time happen in the order of their
// adding.
class Agenda {
 public:
  void add(Time when, std::function<void()> what) { items_.emplace(when, std::move(what)); }
  // When the next thing is due, or Time::max() if nothing is.
  [[nodiscard]] Time next() const { return items_.empty() ? Time::max() : items_.begin()->first; }
  // There must be one. It may add more.
  void run_next() { items_.extract(items_.begin()).mapped()(); }

 private:
  std::multimap<Time, std::function<void()>> items_;
};

}  // namespace gpumend::sim
