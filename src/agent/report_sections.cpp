#include "agent/report_sections.h"

#include <algorithm>

namespace gpumend {
namespace {

// After this many refusals, a full batch has been halved down to one signal.
constexpr unsigned refusals_before_trimming = 10;
constexpr unsigned refusals_before_reporting = 15;

constexpr std::size_t index_of(ReportSections::Section section) { return static_cast<std::size_t>(section); }

}  // namespace

void ReportSections::prepare(AgentReport& report) {
  signals_sent_ = report.batch ? report.batch->signals.size() : 0;
  if (report.batch && refusals_[index_of(Section::log)] >= refusals_before_trimming) {
    for (Signal& signal : report.batch->signals) {
      signal.text = signal.signature + " (its line was refused on the way; see the node's kernel log)";
      signal.process.clear();
    }
  }
  if (report.health && refusals_[index_of(Section::health)] >= refusals_before_trimming) {
    report.health->parts.clear();
    for (CheckResult& check : report.health->checks) check.parts.reset();
  }
  // A section that is held back may contain a fault.
  if (only_) report.caught_up = false;
  if (report.problem.empty() && std::ranges::max(refusals_) >= refusals_before_reporting)
    report.problem = "part of its reports is refused on the way to the controller; the agent's own log has the answer";
}

void ReportSections::accepted(bool spool_is_empty) {
  if (spool_is_empty) most_signals_ = max_signals_per_batch;
  if (!only_) return;
  for (std::size_t i = 0; i < refusals_.size(); ++i) refusals_[i] += std::exchange(refused_last_[i], false) ? 1 : 0;
  refusals_[index_of(*only_)] = 0;
  next_turn();
}

void ReportSections::refused() {
  if (!only_) {
    only_ = Section::log;
    return;
  }
  refused_last_[index_of(*only_)] = true;
  if (signals_sent_ > 0) most_signals_ = std::max<std::size_t>(signals_sent_ / 2, 1);
  next_turn();
}

void ReportSections::next_turn() {
  if (only_ != Section::health) {
    only_ = only_ == Section::log ? Section::results : Section::health;
  } else if (std::ranges::max(refusals_) > 0 || std::ranges::max(refused_last_)) {
    only_ = Section::log;
  } else {
    only_.reset();
  }
}

}  // namespace gpumend
