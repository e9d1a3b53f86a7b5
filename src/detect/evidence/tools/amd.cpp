// amd-smi and rocm-smi, as text and as JSON.

#include <algorithm>
#include <map>

#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

constexpr std::size_t max_amd_gpus = 128;

void take_field(Reading& gpu, std::string_view source, const std::string& key, std::string_view value, const Line& line,
                Recorder& recorder) {
  using enum Measure;
  static const FieldTable numbers{{"totaluncorrectablecount", amd_uncorrected_errors},
                                  {"totaldeferredcount", amd_deferred_errors},
                                  {"totalcorrectablecount", corrected_errors},
                                  {"width", pcie_width},
                                  {"currentlanes", pcie_width},
                                  {"maxpciewidth", pcie_width_max},
                                  {"replaycount", pcie_replays},
                                  {"pciereplaycount", pcie_replays},
                                  {"gfxactivity", utilization},
                                  {"gpuuse", utilization},
                                  {"sclk", clock},
                                  {"edge", temperature},
                                  {"temperaturesensoredgec", temperature},
                                  {"maxgraphicspackagepowerw", power_limit}};
  static const Pattern link = pattern(R"(GT/s,? x(\d+))");
  const std::string word = squeezed(value);
  if (word == "na" || word.empty()) return;
  if (const auto measure = look_up(numbers, key)) {
    recorder.set(gpu, *measure, leading_number(value), line);
  } else if (key == "uncorrectablecount" || key == "deferredcount") {  // of one block
    const Measure total = key == "deferredcount" ? amd_deferred_errors : amd_uncorrected_errors;
    if (leading_number(value) >= gpu.value(total)) recorder.set(gpu, total, leading_number(value), line);
  } else if (key == "bdf" || key == "pcibus") {
    gpu.part.pci = to_pci(value);
  } else if (key == "marketname" || key == "cardseries") {
    gpu.model = value;
  } else if (key == "uuid") {
    gpu.part.uuid = value;
  } else if (key == "productserial" || key == "serialnumber") {
    gpu.part.serial = value;
  } else if (key == "throttlestatus") {
    recorder.set(gpu, throttled, word == "throttled" ? 1 : 0, line);
  } else if (key.ends_with("thermalviolationstatus") || key == "prochotviolationstatus") {
    recorder.set(gpu, hardware_thermal_slowdown, word == "active" ? 1 : 0, line);
  } else if (key == "speed" && pcie_generation_of(leading_number(value))) {
    recorder.set(gpu, pcie_generation, pcie_generation_of(leading_number(value)), line);
  } else if (key == "xgmierr") {
    recorder.set(gpu, amd_link_errors,
                 leading_number(value) > 0 || (contains(word, "error") && !contains(word, "noerror")) ? 1 : 0, line);
  } else if (key == "status" && (word == "pending" || word == "unreservable")) {
    recorder.set(gpu, amd_deferred_errors, 1, line);
  } else if (const auto parts = key == "pcieclocklevel" ? link.capture(value) : std::vector<std::string_view>();
             !parts.empty()) {
    recorder.set(gpu, pcie_width, leading_number(parts[1]), line);
  } else {
    return;
  }
  recorder.understood(source);
  if (!gpu.shows(listed)) recorder.set(gpu, listed, 1, line);
}

class AmdSmi : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern form = pattern(R"(^[A-Z][A-Z0-9_ ]*:(?: |$))");
    if (!form.found_in(line.text)) return false;
    const auto [key, value] = split_field(line.text);
    if (key == "gpu" && to_number<unsigned>(value)) {
      finish(recorder);
      gpu_.part.name = value;
    } else if (!gpu_.part.name.empty()) {
      take_field(gpu_, "amd-smi", key, value, line, recorder);
    }
    return !gpu_.part.name.empty();
  }

  void finish(Recorder& recorder) override { recorder.keep(gpu_); }

 private:
  Reading gpu_ = blank(ComponentKind::gpu);
};

class RocmSmi : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern labelled = pattern(R"(^GPU\[(\d+)\]\s*:\s*(.*))");
    static const Pattern summary =
        pattern(R"(^(\d+) .*?(?:([\d.]+)(?:c|\xc2\xb0C|\?C)|N/A) +(?:[\d.]+W|N/A) .* (\d+)%$)");
    static const Pattern block = pattern(R"(^\w+ +ENABLED +\d+ +(\d+)$)");
    if (const auto parts = labelled.capture(line.text); !parts.empty()) {
      const auto [key, value] = split_field(parts[2], ": ");
      take_field(select(parts[1]), source, key, value, line, recorder);
    } else if (const auto row = summary.capture(line.text); !row.empty()) {
      take_field(select(row[1]), source, "gpuuse", row[3], line, recorder);
      static const Pattern speed = pattern(R"( (\d+)Mhz )");
      if (const auto first = speed.capture(line.text); !first.empty())
        take_field(select(row[1]), source, "sclk", first[1], line, recorder);
    } else if (const auto errors = block.capture(line.text); !errors.empty()) {
      take_field(select(current_), source, "uncorrectablecount", errors[1], line, recorder);
    } else {
      return contains(line.text, "ROCm System Management");
    }
    return true;
  }

  void finish(Recorder& recorder) override {
    for (auto& [index, gpu] : gpus_) recorder.keep(gpu);
  }

 private:
  static constexpr std::string_view source = "rocm-smi";

  Reading& select(std::string_view index) {
    if (gpus_.size() < max_amd_gpus) current_ = std::string(index.substr(0, 8));
    return gpus_.try_emplace(current_, Reading{.part = gpu_numbered(current_)}).first->second;
  }

  std::map<std::string, Reading> gpus_;
  std::string current_;
};

// amd-smi writes a quantity as {"value": 16, "unit": "GT/s"}.
void flatten(Tree::Value parent, Reading& gpu, std::string_view source, Recorder& recorder) {
  for (const Tree::Value each : parent.items()) flatten(each, gpu, source, recorder);
  for (const auto& [key, each] : parent.entries()) {
    const Tree::Value value = each["value"] ? each["value"] : each;
    if (value.kind() >= Tree::Kind::list) {
      flatten(value, gpu, source, recorder);
    } else {
      take_field(gpu, source, squeezed(key), value.str(), {fmt::format("{}: {}", key, value.str()), value.line()},
                 recorder);
    }
  }
}

}  // namespace

ToolKind amd_smi_tool() { return kind_of<AmdSmi>("amd-smi", {"GPU: "}); }

ToolKind rocm_smi_tool() { return kind_of<RocmSmi>("rocm-smi", {"ROCm System Management", "GPU[0]"}); }

bool read_amd_json(Tree::Value top, Recorder& recorder) {
  bool known = false;
  const auto read = [&](Tree::Value values, std::string_view index, std::string_view source) {
    if (!to_number<unsigned>(index)) return;
    Reading gpu{.part = gpu_numbered(index)};
    flatten(values, gpu, source, recorder);
    known = known || !gpu.facts.empty();
    recorder.keep(gpu);
  };
  for (const Tree::Value each : (top["gpu_data"] ? top["gpu_data"] : top).items())
    read(each, each["gpu"].str(), "amd-smi");
  for (auto [key, each] : top.entries()) {
    if (consume(key, "card")) read(each, key, "rocm-smi");
  }
  return known;
}

}  // namespace gpumend
