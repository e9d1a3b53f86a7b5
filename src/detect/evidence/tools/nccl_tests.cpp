#include <algorithm>

#include "detect/evidence/labels.h"
#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

constexpr std::size_t max_rows = 64;
constexpr std::size_t max_sweep_hosts = 1024;

class NcclTests : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    if (!line.text.starts_with('#')) return read_row(line);
    static const Pattern rank = pattern(R"(^# +Rank +(\d+) .* on +(\S+) device +\d+ \[[^\]]*\] (.*))");
    const auto [key, value] = split_field(line.text);
    if (contains(line.text, "nThread ")) {
      finish(recorder);
      begun_ = true;
    } else if (const auto parts = rank.capture(line.text); !parts.empty()) {
      if (!sweep_.rows.empty()) finish(recorder);
      sweep_.ranks = std::max(sweep_.ranks, to_rank(parts[1]).value_or(0) + 1);
      if (sweep_.hosts.size() < max_sweep_hosts) sweep_.hosts.insert(printable(parts[2], 253));
      sweep_.model = printable(parts[3], 80);
    } else if (contains(line.text, " busbw")) {
      if (!sweep_.rows.empty()) finish(recorder);
      read_heading(line.text.substr(1));
    } else if (key == "outofboundsvalues") {
      ended_ = true;
      if (leading_number(value) > 0 && !sweep_.wrong) sweep_.wrong = row_of(line);
    } else if (key == "avgbusbandwidth") {
      ended_ = true;
      sweep_.average = row_of(line);
      sweep_.average->bus = leading_number(value).value_or(0);
      finish(recorder);
    } else {
      return begun_;
    }
    return true;
  }

  void finish(Recorder& recorder) override {
    if (begun_ || !sweep_.rows.empty()) {
      recorder.understood("nccl-tests");
      if (!ended_) recorder.problem("the nccl-tests run did not finish, or its output is cut off");
      if (ended_ && sweep_.rows.empty()) recorder.problem("no row of the nccl-tests run could be read");
      auto& sweeps = recorder.findings().sweeps;
      if (sweeps.size() >= max_sweeps_per_input)
        recorder.problem(fmt::format("only its first {} runs were judged", max_sweeps_per_input));
      if (sweeps.size() < max_sweeps_per_input) sweeps.push_back(std::move(sweep_));
    }
    sweep_ = {};
    begun_ = ended_ = false;
  }

 private:
  static Sweep::Row row_of(const Line& line) {
    std::vector<std::string> cells;
    for (const std::string_view each : split_words(line.text.substr(0, 400))) cells.emplace_back(each);
    return {.line = line.number, .text = printable(join(cells, " "), 200)};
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
    Sweep::Row row = row_of(line);
    row.bytes = static_cast<double>(*bytes);
    row.microseconds = leading_number(cells[cells.size() - columns_.size()]).value_or(0);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const double value = leading_number(cells[cells.size() - columns_.size() + i]).value_or(0);
      if (columns_[i] == "algbw") row.algorithm = std::max(row.algorithm, value);
      if (columns_[i] == "busbw") row.bus = std::max(row.bus, value);
      if (columns_[i] == "#wrong" && value > 0 && !sweep_.wrong) sweep_.wrong = row;
    }
    // A run may repeat a size many times. Its best counts, so that one hiccup is no fault.
    const auto same = std::ranges::find(sweep_.rows, row.bytes, &Sweep::Row::bytes);
    if (same != sweep_.rows.end()) {
      if (row.bus > same->bus) *same = std::move(row);
      return true;
    }
    if (sweep_.rows.size() >= max_rows) sweep_.rows.erase(sweep_.rows.begin());
    sweep_.rows.push_back(std::move(row));
    return true;
  }

  Sweep sweep_;
  std::vector<std::string> columns_{"time", "algbw", "busbw", "#wrong", "time", "algbw", "busbw", "#wrong"};
  bool begun_ = false;
  bool ended_ = false;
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
