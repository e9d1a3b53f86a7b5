#pragma once

#include <array>
#include <optional>

#include "model/report.h"

namespace gpumend {

// Gets reports through when their content is refused, as by a proxy's limit on size. No signal is ever dropped. After a
// refusal the sections of a report are sent in turn, so that none delays another, and a refused one is made smaller.
class ReportSections {
 public:
  enum class Section : std::uint8_t { log, results, health };

  [[nodiscard]] bool whole() const { return !only_; }
  [[nodiscard]] bool includes(Section section) const { return !only_ || only_ == section; }
  [[nodiscard]] std::size_t most_signals() const { return most_signals_; }

  // Call it just before a report is sent. It removes details from a section that keeps being refused. If that does not
  // help, it adds a problem to the report.
  void prepare(AgentReport& report);

  void accepted(bool spool_is_empty);
  void refused();

 private:
  void next_turn();

  std::optional<Section> only_;
  // How often each section has been refused, while other reports were accepted.
  std::array<unsigned, 3> refusals_{};
  std::array<bool, 3> refused_last_{};
  std::size_t most_signals_ = max_signals_per_batch;
  std::size_t signals_sent_ = 0;
};

}  // namespace gpumend
