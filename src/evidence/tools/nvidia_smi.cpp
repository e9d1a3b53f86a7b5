// nvidia-smi's text forms: -q, the table, CSV, and -L with the nvlink lists that start like it.

#include <algorithm>

#include "evidence/tools/nvidia_fields.h"

namespace gpumend {
namespace {

class Query : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern heading = pattern(R"(^GPU ([0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}\.\d)$)");
    if (contains(line.text, "NVSMI LOG")) {
      finish(recorder);
      return true;
    }
    if (const auto parts = heading.capture(line.text); !parts.empty()) {
      recorder.keep(gpu_);
      gpu_.part.pci = to_pci(parts[1]);
      section_.clear();
      if (++shown_ == 2) fields_of_first_ = fields_;
      fields_ = 0;
      return true;
    }
    const auto [key, value] = split_field(line.text, " :");
    if (key.empty()) {
      if (line.text.size() < 60 && !contains(line.text, ":")) section_ = enter_section(section_, squeezed(line.text));
      return false;
    }
    ++fields_;
    if (key == "attachedgpus") {
      note_gpus_attached(value, line, recorder);
      attached_ = to_number<unsigned>(value).value_or(0);
    }
    // A width always has its "x", unless the line was cut.
    if (section_ == "linkwidth" && !value.ends_with('x')) return true;
    if (key == "name" || key == "index") return true;  // of a process or a MIG device
    if (take_nvidia_field(gpu_, section_, key, value, line, recorder) && !gpu_.facts.empty())
      recorder.understood(nvidia_smi);
    return true;
  }

  void finish(Recorder& recorder) override {
    recorder.keep(gpu_);
    if (shown_ < attached_) recorder.remark(fmt::format("it shows only {} of the node's {} GPUs", shown_, attached_));
    if (shown_ < attached_ && shown_ > 1 && fields_ + 4 < fields_of_first_) recorder.problem("its last GPU is cut off");
    shown_ = attached_ = 0;
  }

 private:
  Reading gpu_ = blank(ComponentKind::gpu);
  std::string section_;
  unsigned shown_ = 0;
  unsigned attached_ = 0;
  unsigned fields_ = 0;
  unsigned fields_of_first_ = 0;
};

class Table : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern first =
        pattern(R"(^\| *(\d+) +(.*?) +(?:On|Off|N/A|ERR!) *\| *([0-9A-Fa-f:.]+) +\S+ *\| *([^|]*?) *\|)");
    static const Pattern second = pattern(R"(^\| *(\S+) +(\S+) +(\S+) +(\S+) */ *(\S+) *\|[^|]*\| *(\S+))");
    if (!line.text.starts_with('|') && !line.text.starts_with("+-")) return false;
    if (const auto at = line.text.find("Driver Version: "); at != std::string_view::npos) {
      const auto version = split_words(line.text.substr(at + 16));
      if (!version.empty()) recorder.findings().driver_version = printable(version.front(), 32);
    } else if (const auto parts = first.capture(line.text); !parts.empty()) {
      recorder.keep(gpu_);
      recorder.understood(nvidia_smi);
      gpu_.part = gpu_numbered(parts[1]);
      gpu_.part.pci = to_pci(parts[3]);
      gpu_.model = parts[2];
      recorder.set(gpu_, Measure::listed, 1, line);
      recorder.set(gpu_, Measure::uncorrected_errors, leading_number(parts[4]), line);
      if (parts[4] == "ERR!") recorder.set(gpu_, Measure::unreadable, 1, line);
    } else if (const auto more = gpu_.part.pci ? second.capture(line.text) : std::vector<std::string_view>();
               !more.empty()) {
      if (more[1] == "ERR!") recorder.set(gpu_, Measure::fan_unreadable, 1, line);
      if (std::count(more.begin() + 2, more.end(), "ERR!") > 0) recorder.set(gpu_, Measure::unreadable, 1, line);
      recorder.set(gpu_, Measure::temperature, leading_number(more[2]), line);
      recorder.set(gpu_, Measure::power_limit, leading_number(more[5]), line);
      recorder.set(gpu_, Measure::utilization, leading_number(more[6]), line);
    } else if (gpu_.part.pci && contains(line.text, " Enabled |")) {
      recorder.set(gpu_, Measure::mig, 1, line);
    } else if (line.text.starts_with("+-")) {
      recorder.keep(gpu_);
    }
    return true;
  }

  void finish(Recorder& recorder) override { recorder.keep(gpu_); }

 private:
  Reading gpu_ = blank(ComponentKind::gpu);
};

class Csv : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    // A spreadsheet may have saved it with another separator, and with empty cells at the end.
    const auto first = line.text.find_first_of(",;\t");
    const std::string_view row = line.text.substr(0, line.text.find_last_not_of(",;") + 1);
    const auto cells = split(row, first == std::string_view::npos ? ',' : line.text[first]);
    if (read_heading(cells, recorder)) return true;
    if (keys_.empty() || cells.size() != keys_.size()) {
      if (cells.size() > 1 && keys_.size() > 1 && in_table_)
        recorder.problem(fmt::format("line {} does not fit its CSV heading", line.number));
      in_table_ = false;
      return false;
    }
    if (!in_table_) return false;
    Reading gpu = blank(ComponentKind::gpu);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      // A wide row would hide the cell that matters.
      const std::string cell = cells.size() > 16 ? fmt::format("{}: {}", headings_[i], trim(cells[i])) : "";
      take_nvidia_field(gpu, "", keys_[i], unquoted(cells[i]), {cell.empty() ? line.text : cell, line.number},
                        recorder);
    }
    if (gpu.facts.empty()) return true;
    recorder.understood(nvidia_smi);
    if (!gpu.part.pci && gpu.part.uuid.empty() && gpu.part.name.empty()) gpu.part.name = std::to_string(rows_);
    ++rows_;
    recorder.set(gpu, Measure::listed, 1, line);
    recorder.keep(gpu);
    return true;
  }

  void finish(Recorder&) override {}

 private:
  static std::string_view unquoted(std::string_view cell) {
    cell = trim(cell);
    return cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"') ? trim(cell.substr(1, cell.size() - 2))
                                                                           : cell;
  }

  bool read_heading(const std::vector<std::string_view>& cells, Recorder& recorder) {
    static const Pattern name = pattern(R"(^[A-Za-z][\w.]*(?: \[[^\]]+\])?$)");
    if (!std::ranges::all_of(cells, [](std::string_view cell) { return name.found_in(unquoted(cell)); })) return false;
    std::vector<std::string> keys;
    keys.reserve(cells.size());
    for (const std::string_view cell : cells) keys.push_back(squeezed(cell.substr(0, cell.find('['))));
    Reading trial;
    if (std::ranges::none_of(
            keys, [&](const std::string& key) { return take_nvidia_field(trial, "", key, "", {}, recorder); }))
      return false;
    // nvidia-smi's help and scripts list field names one to a line.
    if (cells.size() == 1 && in_table_ && rows_ == 0) {
      in_table_ = false;
      return true;
    }
    keys_ = std::move(keys);
    headings_.assign(cells.begin(), cells.end());
    in_table_ = true;
    rows_ = 0;
    return true;
  }

  std::vector<std::string> keys_;
  std::vector<std::string> headings_;
  bool in_table_ = false;
  unsigned rows_ = 0;
};

class List : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern heading = pattern(R"(^GPU (\d+): (.*) \(UUID: (GPU-[\w-]+)\))");
    static const Pattern link = pattern(R"(^Link \d+: +(?:(<inactive>|<active>)|([\d.]+) GB/s|([A-Za-z ]+): (\d+)$)?)");
    if (const auto parts = heading.capture(line.text); !parts.empty()) {
      finish(recorder);
      recorder.understood(nvidia_smi);
      gpu_.part = gpu_numbered(parts[1]);
      gpu_.part.uuid = parts[3];
      gpu_.model = parts[2];
      heading_ = Quote(line);
      recorder.set(gpu_, Measure::listed, 1, line);
    } else if (line.text.starts_with("MIG ") && contains(line.text, "(UUID: MIG-")) {
      recorder.set(gpu_, Measure::mig, 1, line);
    } else if (contains(lower(line.text.substr(0, 100)), "all links are inactive")) {
      recorder.set(gpu_, Measure::nvlinks_up, 0, line);
      recorder.set(gpu_, Measure::nvlinks_down, 1, line);
    } else if (const auto state = link.capture(line.text); !state.empty()) {
      read_link(state, line);
    } else {
      return false;
    }
    return true;
  }

  void finish(Recorder& recorder) override {
    if (up_ + down_ > 0) {
      recorder.set(gpu_, Measure::nvlinks_up, up_, heading_.line());
      recorder.set(gpu_, Measure::nvlinks_down, down_, first_down_.line());
    }
    for (const auto& [measure, sum] : sums_) recorder.set(gpu_, measure, sum.first, sum.second.line());
    if (slowest_) recorder.set(gpu_, Measure::nvlink_rate, slowest_, slowest_line_.line());
    recorder.keep(gpu_);
    up_ = down_ = 0;
    slowest_.reset();
    sums_.clear();
  }

 private:
  void read_link(const std::vector<std::string_view>& state, const Line& line) {
    if (state[1] == "<active>") ++up_;  // as the agent writes it
    if (state[1] == "<inactive>" && ++down_ == 1) first_down_ = Quote(line);
    if (const auto rate = leading_number(state[2])) {
      ++up_;
      if (!slowest_ || *rate < *slowest_) {
        slowest_ = rate;
        slowest_line_ = Quote(line);
      }
    }
    const std::string counter = squeezed(state[3]);
    const bool recovery = counter == "recoveryerrors" || counter == "linkrecoveryfailedevents";
    if (!recovery && !counter.ends_with("errors")) return;
    auto& [sum, quote] = sums_[recovery ? Measure::nvlink_recoveries : Measure::nvlink_errors];
    if (sum == 0) quote = Quote(line);
    sum += leading_number(state[4].substr(0, 20)).value_or(0);
  }

  Reading gpu_ = blank(ComponentKind::gpu);
  Quote heading_;
  Quote first_down_;
  Quote slowest_line_;
  double up_ = 0;
  double down_ = 0;
  std::optional<double> slowest_;
  std::map<Measure, std::pair<double, Quote>> sums_;
};

}  // namespace

ToolKind nvidia_query_tool() {
  return kind_of<Query>("nvidia-query",
                        {"NVSMI LOG", "Attached GPUs", "GPU 0000", "Product Name ", "Remapping Failure Occurred",
                         "SRAM Threshold Exceeded", "HW Slowdown ", " Slowdown  ", "GPU Recovery Action "});
}

ToolKind nvidia_table_tool() {
  return kind_of<Table>("nvidia-table", {"| NVIDIA-SMI ", "Persistence-M", " 00000000:"});
}

ToolKind nvidia_csv_tool() {
  return kind_of<Csv>("nvidia-csv", {"pci.bus_id", "gpu_bus_id", "temperature.gpu", "utilization.gpu", "pcie.link.",
                                     "ecc.errors.", "_reasons.", "remapped_rows.", "retired_pages.", "clocks.current.",
                                     "power.limit", "fabric.state", "gpu_recovery_action"});
}

ToolKind nvidia_list_tool() { return kind_of<List>("nvidia-list", {"(UUID: GPU-"}); }

}  // namespace gpumend
