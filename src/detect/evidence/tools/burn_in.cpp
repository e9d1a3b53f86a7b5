// gpu-burn, nvbandwidth and perftest.

#include <algorithm>

#include "base/statistics.h"
#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

constexpr std::size_t max_gpus = 128;

void record(Recorder& recorder, Component part, Measure measure, double value, const Line& line) {
  Reading reading{.part = std::move(part)};
  recorder.set(reading, measure, value, line);
  recorder.keep(reading);
}

class GpuBurn : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern result = pattern(R"(^GPU (\d+): (OK|FAULTY)$)");
    if (contains(line.text, "proc'd: ")) {
      // Only a whole line has all the GPUs' columns.
      if (contains(line.text, "temps:")) read_progress(line, recorder);
      running_ = true;
    } else if (const auto parts = result.capture(line.text); !parts.empty()) {
      running_ = false;
      results_ += 1;
      if (parts[2] == "FAULTY") recorder.add("gpu-wrong-results", gpu_numbered(parts[1]), line, "in gpu-burn");
    } else if (std::string_view rest = line.text; consume(rest, "Tested ") && rest.ends_with(" GPUs:")) {
      results_ = -leading_number(rest).value_or(0);
    } else {
      return false;
    }
    recorder.understood("gpu-burn");
    return true;
  }

  void finish(Recorder& recorder) override {
    if (running_ || results_ < 0) recorder.problem("gpu-burn did not finish, or its output is cut off");
    if (running_) return;  // until all have begun, some show no rate
    for (std::size_t gpu = 0; gpu < rates_.size(); ++gpu) {
      record(recorder, gpu_numbered(std::to_string(gpu)), Measure::burn_rate, rates_[gpu], last_.line());
    }
  }

 private:
  static std::vector<std::string_view> columns(std::string_view text, std::string_view from, std::string_view to) {
    text = text.substr(0, text.find(to));
    const auto start = text.find(from);
    std::vector<std::string_view> found;
    if (start == std::string_view::npos) return found;
    for (text.remove_prefix(start + from.size()); !text.empty() && found.size() < max_gpus;) {
      const auto end = text.find(" - ");
      found.push_back(trim(text.substr(0, end)));
      text.remove_prefix(end == std::string_view::npos ? text.size() : end + 3);
    }
    return found;
  }

  void read_progress(const Line& line, Recorder& recorder) {
    rates_.clear();
    for (const std::string_view each : columns(line.text, "proc'd:", "errors:")) {
      rates_.push_back(leading_number(each.substr(each.find('(') + 1)).value_or(0));
    }
    last_ = Quote(line);
    const auto errors = columns(line.text, "errors:", "temps:");
    const auto heat = columns(line.text, "temps:", "\n");
    for (std::size_t gpu = 0; gpu < errors.size(); ++gpu) {
      const Component part = gpu_numbered(std::to_string(gpu));
      if (contains(errors[gpu], "DIED")) {
        recorder.add("gpu-test-failed", part, line, "its gpu-burn process died");
      } else if (leading_number(errors[gpu]) > 0) {
        recorder.add("gpu-wrong-results", part, line, "in gpu-burn");
      }
      const double degrees = gpu < heat.size() ? leading_number(heat[gpu]).value_or(0) : 0;
      if (degrees > hottest_.at(gpu)) record(recorder, part, Measure::temperature, hottest_.at(gpu) = degrees, line);
    }
  }

  std::vector<double> rates_;
  std::array<double, max_gpus> hottest_{};
  Quote last_;
  bool running_ = false;
  double results_ = 0;  // below 0 while some are still to come
};

class NvBandwidth : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern device = pattern(R"(^Device (\d+): (.*?)(?: \(([0-9a-fA-F:]+)\))?$)");
    static const FieldTable tests{{"host_to_device_memcpy_ce.", Measure::copy_to_gpu},
                                  {"device_to_host_memcpy_ce.", Measure::copy_from_gpu},
                                  {"device_to_device_memcpy_read_ce.", Measure::copy_to_peers},
                                  {"device_to_device_memcpy_write_ce.", Measure::copy_to_peers}};
    std::string_view text = line.text;
    if (const auto parts = device.capture(text); !parts.empty()) {
      Reading gpu{.part = gpu_numbered(parts[1]), .model = std::string(parts[2])};
      gpu.part.pci = to_pci(parts[3]);
      recorder.keep(gpu);
    } else if (consume(text, "Running ") && contains(text, "memcpy")) {
      measure_ = look_up(tests, text);
      columns_.clear();
      open_ = true;
    } else if (text.starts_with("SUM ") || text.starts_with("Waiv")) {
      if (text.starts_with("SUM ")) end_matrix(recorder);
      open_ = false;
    } else if (open_ && leading_number(text)) {
      read_row(line);
    } else {
      return text.starts_with("nvbandwidth Version") || text.starts_with("memcpy ");
    }
    return true;
  }

  void finish(Recorder& recorder) override {
    if (open_) recorder.problem("nvbandwidth did not finish, or its output is cut off");
  }

 private:
  struct Column {
    std::string gpu;
    std::vector<double> rates;
    Quote slowest;
  };

  void read_row(const Line& line) {
    const auto cells = split_words(line.text);
    if (columns_.empty() && cells.size() <= max_gpus) {
      for (const std::string_view cell : cells) columns_.push_back({std::string(cell)});
      return;
    }
    for (std::size_t i = 0; i < columns_.size() && cells.size() == columns_.size() + 1; ++i) {
      Column& column = columns_[i];
      const double rate = leading_number(cells[i + 1]).value_or(0);
      if (rate <= 0 || column.rates.size() >= max_gpus) continue;
      if (column.rates.empty() || rate < std::ranges::min(column.rates)) column.slowest = Quote(line);
      column.rates.push_back(rate);
    }
  }

  // A slow GPU is slow with every peer, but each peer is slow only with it. A distant CPU is slow with every GPU.
  void end_matrix(Recorder& recorder) {
    recorder.understood("nvbandwidth");
    for (const Column& column : std::exchange(columns_, {})) {
      if (!measure_ || column.rates.empty()) continue;
      const double rate = measure_ == Measure::copy_to_peers ? median(column.rates) : std::ranges::max(column.rates);
      record(recorder, gpu_numbered(column.gpu), *measure_, rate, column.slowest.line());
    }
  }

  std::optional<Measure> measure_;
  std::vector<Column> columns_;
  bool open_ = false;
};

class Perftest : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern device = pattern(R"(\bDevice\s+: (\S+))");
    if (line.text.ends_with(" BW Test")) {
      open_ = true;
    } else if (const auto parts = device.capture(line.text); !parts.empty()) {
      if (parts[1] != device_) end_run(recorder);
      device_ = parts[1];
    } else if (contains(line.text, "BW average[")) {
      // Its "MB" is a mebibyte.
      gigabits_per_unit_ = contains(line.text, "average[Gb") ? 1 : 8.0 * (1U << 20U) / 1e9;
    } else if (const auto cells = split_words(line.text);
               gigabits_per_unit_ > 0 && cells.size() >= 5 && cells.size() <= 6 && to_number<std::uint64_t>(cells[1])) {
      recorder.understood("perftest");
      open_ = false;
      // Smaller messages measure the message rate, and not the link's bandwidth.
      const double rate = leading_number(cells[3]).value_or(0) * gigabits_per_unit_;
      if (to_number<std::uint64_t>(cells[0]) >= 65536U && rate > best_) {
        best_ = rate;
        best_line_ = Quote(line);
      }
    } else {
      return false;
    }
    return true;
  }

  void finish(Recorder& recorder) override {
    if (open_) recorder.problem("the perftest run gave no result");
    end_run(recorder);
  }

 private:
  void end_run(Recorder& recorder) {
    if (best_ <= 0) return;
    record(recorder, {.kind = ComponentKind::network, .name = device_}, Measure::rdma_bandwidth,
           std::exchange(best_, 0), best_line_.line());
  }

  std::string device_;
  double gigabits_per_unit_ = 0;
  double best_ = 0;
  Quote best_line_;
  bool open_ = false;
};

}  // namespace

ToolKind gpu_burn_tool() { return kind_of<GpuBurn>("gpu-burn", {"proc'd: ", " GPUs:", ": FAULTY"}); }

ToolKind nvbandwidth_tool() { return kind_of<NvBandwidth>("nvbandwidth", {"nvbandwidth Version", "_memcpy_"}); }

ToolKind perftest_tool() { return kind_of<Perftest>("perftest", {" BW Test", "BW average["}); }

}  // namespace gpumend
