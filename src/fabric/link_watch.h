#pragma once

#include "catalog/thresholds.h"
#include "fabric/graph.h"

namespace gpumend {

// What surveys show to be wrong with a link.
struct Trouble {
  std::string signature;
  std::string detail;
  Time since;
  unsigned surveys = 0;  // how many surveys in a row have shown it
};

// Follows surveys over time, and finds the links that are down, slow or counting errors. Only a counter's rise is
// judged, because its total may be years old.
class LinkWatch {
 public:
  void take(const Graph& graph, const Survey& survey, const Thresholds& thresholds, Time now);
  // Forgets a link's counters and trouble, as after a repair.
  void forget(const std::string& link);
  // Call it when the clock has been set forward or back by this much.
  void shift_times(Duration by);

  [[nodiscard]] const std::map<std::string, Trouble>& troubles() const { return troubles_; }
  [[nodiscard]] const Trouble* trouble(const std::string& link) const;
  // "symbol_error=12 at leaf1:3", for each counter that is not 0.
  [[nodiscard]] std::vector<std::string> totals(const Link& link) const;
  // The links whose counters have risen at all within their limits' windows, or that are in trouble.
  [[nodiscard]] std::set<std::string> hints() const;
  // Whether the last survey could have shown a rise.
  [[nodiscard]] bool counting() const { return counting_; }
  // Whether the link's counters have been followed for as long as their limits look back.
  [[nodiscard]] bool has_seen_whole_windows(const std::string& link, Time now) const;

 private:
  struct Counter {
    double last = 0;
    Duration window{};  // of its limit
    std::vector<std::pair<Time, double>> rises;
  };
  using Counters = std::map<std::pair<std::size_t, std::string>, Counter>;  // by the link's end, and by name

  [[nodiscard]] std::optional<Trouble> count(const Link& link, const Survey& survey, const Thresholds& thresholds,
                                             Time now);

  std::map<std::string, Counters> counters_;
  std::map<std::string, Trouble> troubles_;
  std::set<std::string> unsteady_;  // not up at the last survey, or repaired since
  std::optional<Time> first_counted_;
  std::optional<Time> counted_at_;
  unsigned baselines_ = 0;  // a whole survey counts twice
  bool counting_ = false;
};

}  // namespace gpumend
