// nvidia-smi's text forms: -q, the table, CSV, and -L with the nvlink lists that start like it.

#include <algorithm>

#include "detect/evidence/tools/nvidia_fields.h"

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
    if (key == "vbiosversion" && value != "N/A") gpu_.firmware = value;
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

// One row of a table, as nvidia-smi prints it or as a spreadsheet saves it.
struct CsvRow {
  std::vector<std::string> cells;  // without their quotes and blanks, and without the empty ones at the end
  bool inside_quotes = false;      // a cell goes on in the next line
};

CsvRow split_row(std::string_view text, char separator) {
  CsvRow row{.cells = {""}};
  for (const char c : text) {
    if (c == '"') {
      row.inside_quotes = !row.inside_quotes;
    } else if (c == separator && !row.inside_quotes) {
      row.cells.emplace_back();
    } else {
      row.cells.back() += c;
    }
  }
  for (std::string& cell : row.cells) cell = std::string(trim(cell));
  while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  return row;
}

// Removes a spreadsheet's number formatting: "1,980 MHz" and "1.980" are 1980, and "117,46 W" is 117.46.
std::string plain_number(const std::string& cell, char separator) {
  static const Pattern grouped = pattern(R"(^[1-9]\d{0,2}(?:[,.]\d{3})+(?: [A-Za-z]+)?$)");
  static const Pattern decimal_comma = pattern(R"(^\d+,\d+\b)");
  std::string plain = cell;
  if (grouped.found_in(cell) && (separator != ',' || !contains(cell, "."))) {
    std::erase_if(plain, [](char c) { return c == ',' || c == '.'; });
  } else if (decimal_comma.found_in(cell)) {
    plain[plain.find(',')] = '.';
  }
  return plain;
}

class Csv : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    if (unfinished_.empty() && read_heading(line.text, recorder)) return true;
    if (!in_table_) return false;
    const std::string text = std::exchange(unfinished_, {}).append(line.text);
    CsvRow row = split_row(text, separator_);
    if (row.inside_quotes && !after_stray_ && row.cells.size() > 1 && text.size() < max_row_bytes) {
      unfinished_ = text + " ";
      return true;
    }
    // Empty rows, rules and a row of units do not end the table. Such a line may also be another program's.
    if (!after_stray_ && std::ranges::none_of(text, is_digit) && contains(text, {&separator_, 1}) &&
        !contains(text, "GPU ") && std::ranges::none_of(row.cells, is_flag)) {
      return false;
    }
    // A column that someone added may be empty in most rows.
    if (row.cells.size() > last_known_ && row.cells.size() < keys_.size() && keys_.size() > 1)
      row.cells.resize(keys_.size());
    // After other text, a line with as many commas may well be prose.
    if (row.cells.size() == keys_.size() && (!after_stray_ || has_a_number(row.cells))) {
      after_stray_ = false;
      read_row(row.cells, {text, line.number}, recorder);
      return true;
    }
    // One odd line, such as a remark or an error of nvidia-smi's, does not hide the rows after it.
    const bool first_misfit = keys_.size() > 1 && !after_stray_;
    const bool none_fits = rows_ == 0 && has_a_number(row.cells);  // as under a heading that was wrapped
    if (row.cells.size() > 1 && (first_misfit || none_fits))
      recorder.problem(fmt::format("line {} does not fit its CSV heading", line.number));
    after_stray_ = true;
    in_table_ = keys_.size() > 1;
    return false;
  }

  void finish(Recorder& recorder) override {
    if (!unfinished_.empty()) recorder.problem("its CSV ends inside a quoted cell");
  }

 private:
  static constexpr std::size_t max_row_bytes = 8192;

  static bool is_flag(const std::string& cell) {
    return std::ranges::count(words("yes", "no", "active", "notactive", "none", "reset", "reboot"), squeezed(cell)) > 0;
  }

  static bool has_a_number(const std::vector<std::string>& cells) {
    return std::ranges::any_of(cells, [](const std::string& cell) { return !cell.empty() && is_digit(cell.front()); });
  }

  void read_row(const std::vector<std::string>& cells, const Line& line, Recorder& recorder) {
    Reading gpu = blank(ComponentKind::gpu);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      // A wide row would hide the cell that matters.
      const std::string cell = cells.size() > 16 ? fmt::format("{}: {}", headings_[i], cells[i]) : "";
      take_nvidia_field(gpu, "", keys_[i], plain_number(cells[i], separator_),
                        {cell.empty() ? line.text : cell, line.number}, recorder);
    }
    if (gpu.facts.empty()) return;
    recorder.understood(nvidia_smi);
    if (!gpu.part.pci && gpu.part.uuid.empty() && gpu.part.name.empty()) gpu.part.name = std::to_string(rows_);
    ++rows_;
    recorder.set(gpu, Measure::listed, 1, line);
    recorder.keep(gpu);
  }

  bool read_heading(std::string_view text, Recorder& recorder) {
    // A column that someone added may have any name, or none.
    static const Pattern name = pattern(R"(^[A-Za-z][\w. -]*(?: ?[\[(][^\])]+[\])])?$)");
    const auto first = text.find_first_of(",;\t|");
    const char separator = first == std::string_view::npos ? ',' : text[first];
    std::vector<std::string> cells = split_row(text, separator).cells;
    if (has_a_number(cells)) return false;
    std::vector<std::string> keys;
    keys.reserve(cells.size());
    for (const std::string& cell : cells)
      keys.push_back(name.found_in(cell) ? squeezed(cell.substr(0, cell.find_first_of("[("))) : "");
    Reading trial;
    const auto last_known = std::find_if(keys.rbegin(), keys.rend(), [&](const std::string& key) {
      return take_nvidia_field(trial, "", key, "", {}, recorder);
    });
    // A single word is a heading only if nvidia-smi spells it so, because "Performance State" is also a line of -q.
    if (last_known == keys.rend() || (cells.size() == 1 && contains(trim(text.substr(0, text.find('['))), " ")))
      return false;
    // nvidia-smi's help and scripts list field names one to a line.
    if (cells.size() == 1 && keys_.size() == 1 && in_table_ && rows_ == 0) {
      in_table_ = false;
      return true;
    }
    last_known_ = static_cast<std::size_t>(keys.rend() - last_known) - 1;
    after_stray_ = false;
    keys_ = std::move(keys);
    headings_ = std::move(cells);
    separator_ = separator;
    in_table_ = true;
    rows_ = 0;
    return true;
  }

  std::vector<std::string> keys_;
  std::vector<std::string> headings_;
  std::string unfinished_;      // a row with a line break in a cell
  std::size_t last_known_ = 0;  // the last column that is judged
  char separator_ = ',';
  bool after_stray_ = false;
  bool in_table_ = false;
  unsigned rows_ = 0;
};

class List : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern heading = pattern(R"(^GPU (\d+): (.*) \(UUID: (GPU-[\w-]+)\))");
    static const Pattern link = pattern(R"(^Link \d+: +(?:(<inactive>)|([\d.]+) GB/s|([A-Za-z ]+): (\d+)$)?)");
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
  ToolKind kind =
      kind_of<Csv>("nvidia-csv", {"pci.bus_id", "gpu_bus_id", "temperature.gpu", "utilization.gpu", "pcie.link.",
                                  "ecc.errors.", "_reasons.", "remapped_rows.", "retired_pages.", "clocks.current.",
                                  "power.limit", "fabric.state", "gpu_recovery_action"});
  kind.in_any_spelling = true;
  return kind;
}

ToolKind nvidia_list_tool() { return kind_of<List>("nvidia-list", {"(UUID: GPU-"}); }

}  // namespace gpumend
