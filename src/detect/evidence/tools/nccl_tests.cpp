#include <algorithm>
#include <cmath>
#include <utility>

#include "detect/evidence/rank.h"
#include "detect/evidence/tools/sweeps.h"
#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

constexpr std::size_t max_rows = 64;
constexpr std::size_t max_sweep_hosts = 1024;

// The output does not name its collective. Only an all-reduce has 2(n-1)/n times its algorithm bandwidth on the bus.
bool is_all_reduce(const SweepResult& result) {
  if (result.ranks < 2 || result.payloads.empty()) return false;
  constexpr double rounding = 0.015;  // both figures are printed with two decimals
  const Payload& fastest = *std::ranges::max_element(result.payloads, {}, &Payload::algorithm_gbytes);
  const auto ranks = static_cast<double>(result.ranks);
  const double expected = fastest.algorithm_gbytes * 2 * (ranks - 1) / ranks;
  return std::abs(fastest.bus_gbytes - expected) < (0.1 * fastest.algorithm_gbytes) + rounding;
}

class NcclTests : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    names_all_to_all_ = names_all_to_all_ || contains(line.text, "alltoall");
    if (!line.text.starts_with('#')) return read_row(line);
    static const Pattern rank = pattern(R"(^# +Rank +(\d+) .* on +(\S+) device +\d+ \[[^\]]*\] (.*))");
    const auto [key, value] = split_field(line.text);
    if (contains(line.text, "nThread ")) {
      finish(recorder);
      begun_ = true;
    } else if (const auto parts = rank.capture(line.text); !parts.empty()) {
      if (!sweep_.result.payloads.empty()) finish(recorder);
      sweep_.result.ranks = std::max<std::uint64_t>(sweep_.result.ranks, to_rank(parts[1]).value_or(0) + 1);
      if (sweep_.hosts.size() < max_sweep_hosts) sweep_.hosts.insert(printable(parts[2], 253));
      sweep_.result.model = printable(parts[3], 80);
    } else if (contains(line.text, " busbw")) {
      if (!sweep_.result.payloads.empty()) finish(recorder);
      read_heading(line.text.substr(1));
    } else if (key == "outofboundsvalues") {
      ended_ = true;
      if (leading_number(value) > 0) note_wrong_values(line);
    } else if (key == "avgbusbandwidth") {
      ended_ = true;
      sweep_.average = leading_number(value).value_or(0);
      sweep_.average_line = quote_of(line);
      finish(recorder);
    } else {
      return begun_;
    }
    return true;
  }

  void finish(Recorder& recorder) override {
    if (begun_ || !sweep_.result.payloads.empty()) {
      recorder.understood("nccl-tests");
      if (!ended_) recorder.problem("the nccl-tests run did not finish, or its output is cut off");
      if (ended_ && sweep_.result.payloads.empty()) recorder.problem("no row of the nccl-tests run could be read");
      complete_result();
      auto& sweeps = recorder.findings().sweeps;
      if (sweeps.size() >= max_sweeps_per_input)
        recorder.problem(fmt::format("only its first {} runs were judged", max_sweeps_per_input));
      if (sweeps.size() < max_sweeps_per_input) sweeps.push_back(std::move(sweep_));
    }
    sweep_ = {};
    begun_ = ended_ = false;
  }

 private:
  static Quote quote_of(const Line& line) {
    std::vector<std::string> cells;
    for (const std::string_view each : split_words(line.text.substr(0, 400))) cells.emplace_back(each);
    return Quote({printable(join(cells, " "), 200), line.number});
  }

  void note_wrong_values(const Line& line) {
    if (std::exchange(sweep_.result.outcome, SweepOutcome::wrong_results) == SweepOutcome::wrong_results) return;
    sweep_.wrong_line = quote_of(line);
    sweep_.result.detail = "wrong values: " + sweep_.wrong_line.text;
  }

  void complete_result() {
    SweepResult& result = sweep_.result;
    result.library = "nccl-tests";
    if (result.outcome != SweepOutcome::wrong_results) {
      result.outcome = result.payloads.empty() ? SweepOutcome::no_result : SweepOutcome::measured;
      result.detail = result.payloads.empty() ? "its report makes no sense" : "";
    }
    const Collective other = names_all_to_all_ ? Collective::all_to_all : Collective::all_gather;
    const Collective collective = is_all_reduce(result) ? Collective::all_reduce : other;
    for (Payload& each : result.payloads) each.collective = collective;
  }

  // Columns are counted from the right, since some collectives leave cells on the left blank.
  void read_heading(std::string_view text) {
    if (!contains(text, "time")) return;
    columns_.clear();
    for (const std::string_view name : split_words(text)) {
      if (name == "time" || name == "cputime" || !columns_.empty()) columns_.emplace_back(name);
    }
    if (!columns_.empty() && columns_.back() == "timestamp") columns_.emplace_back();  // a date and a time
  }

  bool read_row(const Line& line) {
    const auto cells = split_words(line.text);
    if (columns_.empty() || cells.size() < columns_.size() + 2 || cells.size() > columns_.size() + 5) return false;
    const auto bytes = to_number<std::uint64_t>(cells[0]);
    if (!bytes || !to_number<std::uint64_t>(cells[1])) return false;
    // A row that was cut short would put the operation's name where the time belongs.
    if (!(leading_number(cells[cells.size() - columns_.size()]) > 0)) return false;
    Payload row{.bytes = *bytes, .p50_us = leading_number(cells[cells.size() - columns_.size()]).value_or(0)};
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const double value = leading_number(cells[cells.size() - columns_.size() + i]).value_or(0);
      if (columns_[i] == "algbw") row.algorithm_gbytes = std::max(row.algorithm_gbytes, value);
      if (columns_[i] == "busbw") row.bus_gbytes = std::max(row.bus_gbytes, value);
      if (columns_[i] == "#wrong" && value > 0) note_wrong_values(line);
    }
    keep_row(row, line);
    return true;
  }

  // A run may repeat a size many times. Its best row counts, so that one hiccup is no fault.
  void keep_row(const Payload& row, const Line& line) {
    std::vector<Payload>& rows = sweep_.result.payloads;
    std::vector<Quote>& lines = sweep_.payload_lines;
    if (const auto same = std::ranges::find(rows, row.bytes, &Payload::bytes); same != rows.end()) {
      if (row.bus_gbytes <= same->bus_gbytes) return;
      *same = row;
      lines[static_cast<std::size_t>(same - rows.begin())] = quote_of(line);
      return;
    }
    if (rows.size() >= max_rows) {
      rows.erase(rows.begin());
      lines.erase(lines.begin());
    }
    rows.push_back(row);
    lines.push_back(quote_of(line));
  }

  Sweep sweep_;
  std::vector<std::string> columns_{"time", "algbw", "busbw", "#wrong", "time", "algbw", "busbw", "#wrong"};
  bool begun_ = false;
  bool ended_ = false;
  bool names_all_to_all_ = false;
};

}  // namespace

std::vector<Sweep> read_nccl_tests_runs(std::string_view text) {
  const Catalog none;  // it raises no signal
  Findings findings;
  Recorder recorder(none, findings);
  NcclTests tool;
  for (const std::string_view line : split(text, '\n')) tool.read({trim(line)}, recorder);
  tool.finish(recorder);
  return findings.sweeps;
}

ToolKind nccl_tests_tool() {
  return kind_of<NcclTests>("nccl-tests", {"nThread ", " busbw", "#  Rank ", "# Out of bounds values"});
}

}  // namespace gpumend
