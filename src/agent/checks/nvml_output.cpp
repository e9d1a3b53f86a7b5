#include "agent/checks/nvml_output.h"

#include "detect/evidence/tools/nvidia_fields.h"
#include "detect/evidence/tree.h"

namespace gpumend {
namespace {

// A newer driver may know more recovery actions than the catalog does.
constexpr double last_known_recovery_action = 5;

// The fields whose value is a measure as it is.
std::optional<Measure> measure_of_nvml_field(std::string_view field) {
  using enum Measure;
  static const FieldTable measures{{"mig", mig},
                                   {"temperature", temperature},
                                   {"memory_temperature", memory_temperature},
                                   {"sm_clock", clock},
                                   {"utilization", utilization},
                                   {"corrected_errors", corrected_errors},
                                   {"uncorrected_errors", uncorrected_errors},
                                   {"uncorrected_errors_lifetime", uncorrected_errors_lifetime},
                                   {"remap_pending", remap_pending},
                                   {"remap_failed", remap_failed},
                                   {"banks_without_spares", banks_without_spares},
                                   {"sram_threshold_exceeded", sram_threshold_exceeded},
                                   {"pcie_width", pcie_width},
                                   {"pcie_width_max", pcie_width_max},
                                   {"pcie_generation", pcie_generation},
                                   {"pcie_generation_max", pcie_generation_max},
                                   {"pcie_replays", pcie_replays},
                                   {"recovery_action", recovery_action},
                                   {"fabric_not_ready", fabric_not_ready}};
  return look_up(measures, field);
}

// The evidence that an operator is shown, such as "NVML: nvlink_active of link 5 is 0".
std::string describe_nvml_field(Tree::Value object) {
  const std::string link = object["link"] ? " of link " + object["link"].str() : "";
  if (const Tree::Value error = object["error"])
    return fmt::format("NVML: {}{} gives the error '{}'", object["field"].text(), link, error.text());
  return fmt::format("NVML: {}{} is {}", object["field"].text(), link, object["value"].str());
}

class NvmlReader {
 public:
  explicit NvmlReader(Recorder& recorder) : recorder_(&recorder) {}

  void read(Tree::Value object, std::uint64_t number) {
    if (object["field"]) {
      if (gpu_.part.pci) read_field(object, {describe_nvml_field(object), number});
    } else if (object["pci"]) {
      begin_gpu(object, number);
    } else if (object["done"]) {
      recorder_->keep(gpu_);
    } else if (object["error"]) {
      read_failure(object, number);
    } else if (object["gpus"]) {
      recorder_->findings().driver_version = printable(object["driver"].text(), 32);
      const std::string count = object["gpus"].str();
      note_gpus_attached(count, {"NVML: the number of GPUs is " + count, number}, *recorder_);
    }
  }

  std::optional<PciAddress> finish() {
    const std::optional<PciAddress> unfinished = gpu_.part.pci;
    recorder_->keep(gpu_);
    return unfinished;
  }

 private:
  void begin_gpu(Tree::Value object, std::uint64_t number) {
    recorder_->keep(gpu_);
    recorder_->understood(nvml_source);
    gpu_.part = gpu_numbered(object["gpu"].str());
    gpu_.part.pci = to_pci(object["pci"].text());
    recorder_->set(gpu_, Measure::listed, 1, {fmt::format("NVML: GPU {} is there", gpu_.part.name), number});
  }

  // The library did not start, or could not open a GPU.
  void read_failure(Tree::Value object, std::uint64_t number) {
    const std::string_view error = object["error"].text();
    const std::string index = object["gpu"].str();
    if (index.empty() && error != "version-mismatch") return;
    recorder_->understood(nvml_source);
    if (index.empty()) {
      return recorder_->add(
          recorder_->make("driver-version-mismatch", {"NVML: the library is not of the driver's version", number}));
    }
    const std::string_view why = error == "lost" ? "GPU is lost" : "Unknown Error";
    recorder_->add(recorder_->make({.signature = "gpu-unreachable", .device = index, .detail = why},
                                   {fmt::format("NVML: GPU {} cannot be opened: {}", index, why), number}));
  }

  void read_field(Tree::Value object, const Line& line) {
    const std::string_view field = object["field"].text();
    const Tree::Value value = object["value"];
    if (object["error"]) return read_error(field, object["error"].text(), line);
    if (value.kind() == Tree::Kind::text) return read_identity(field, value.text());
    const double number = value.number().value_or(-1);
    if (number < 0 || (field == "recovery_action" && number > last_known_recovery_action)) return;

    if (const auto measure = measure_of_nvml_field(field)) {
      recorder_->set(gpu_, *measure, number, line);
    } else if (field == "throttle_reasons") {
      if (number < 0x1p53) take_throttle_reasons(gpu_, static_cast<std::uint64_t>(number), line, *recorder_);
    } else if (field == "nvlink_active") {
      add_to_total(Measure::nvlinks_up, number > 0 ? 1 : 0, line);
      add_to_total(Measure::nvlinks_down, number > 0 ? 0 : 1, line);
    } else if (field == "nvlink_recoveries") {
      add_to_total(Measure::nvlink_recoveries, number, line);
    } else if (field == "nvlink_replays" || field == "nvlink_crc_errors") {
      add_to_total(Measure::nvlink_errors, number, line);
    }
  }

  void read_identity(std::string_view field, std::string_view text) {
    if (field == "model") gpu_.model = text;
    if (field == "uuid") gpu_.part.uuid = text;
    if (field == "serial") gpu_.part.serial = text;
    if (field == "vbios") gpu_.firmware = text;
  }

  void read_error(std::string_view field, std::string_view error, const Line& line) {
    if (error == "lost") recorder_->set(gpu_, Measure::lost, 1, line);
    if (error == "reset-required") recorder_->set(gpu_, Measure::reset_required, 1, line);
    // Every working GPU has these two sensors.
    if (error == "unknown" && (field == "temperature" || field == "sm_clock"))
      recorder_->set(gpu_, Measure::unreadable, 1, line);
  }

  // Sums a measure over the GPU's links. The evidence is the first link that adds anything.
  void add_to_total(Measure measure, double amount, const Line& line) {
    if (!gpu_.shows(measure)) {
      gpu_.facts.erase(measure);
      return recorder_->set(gpu_, measure, amount, line);
    }
    Fact& total = gpu_.facts.at(measure);
    total.value += amount;
    total.first = total.value;
  }

  Recorder* recorder_;
  Reading gpu_ = blank(ComponentKind::gpu);  // it has an address only while its lines are being read
};

}  // namespace

std::optional<PciAddress> read_nvml_output(std::string_view output, Recorder& recorder) {
  NvmlReader reader(recorder);
  std::uint64_t number = 0;
  for (const std::string_view line : split(output, '\n')) {
    ++number;
    if (Tree tree; line.starts_with('{') && parse_json(line, number, tree)) reader.read(tree.root(), number);
  }
  return reader.finish();
}

}  // namespace gpumend
