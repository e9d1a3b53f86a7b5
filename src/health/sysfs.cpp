// The checks that read only sysfs. One look cannot tell a counter's rate, so totals of mended errors are only listed.

#include <algorithm>

#include "evidence/tools/tool.h"
#include "health/passive.h"
#include "platform/file.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view source = "sysfs";

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> all;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error))
    all.push_back(at->path());
  std::ranges::sort(all);
  return all;
}

// Empty if it cannot be read.
std::string value_of(const fs::path& file) { return std::string(trim(read_file(file, 8192).value_or(""))); }

// Returns whether the file held a number.
bool take(Recorder& recorder, Reading& reading, Measure measure, const fs::path& file) {
  const std::string text = value_of(file);
  const auto hexadecimal = text.starts_with("0x") ? to_unsigned(text) : std::nullopt;
  auto value = hexadecimal ? std::optional(static_cast<double>(*hexadecimal)) : leading_number(text);
  if (measure == Measure::pcie_generation || measure == Measure::pcie_generation_max) value = pcie_generation_of(value);
  recorder.set(reading, measure, value, {fmt::format("{}: {}", file.string(), text)});
  return value.has_value();
}

void count(Recorder& recorder, std::string_view signature, const Component& part, const fs::path& file,
           std::string_view number) {
  const auto times = to_number<std::uint64_t>(number);
  if (!times || *times == 0) return;
  Signal signal = recorder.make(signature, {fmt::format("{}: {}", file.string(), number)});
  signal.component = part;
  signal.count = std::min(*times, max_count);
  recorder.add(signal);
}

std::vector<fs::path> pci_devices(const NodeView& node) { return entries_of(node.root / "sys/bus/pci/devices"); }

void look_at_port(const fs::path& adapter, const fs::path& port, Recorder& recorder) {
  using enum Measure;
  const std::string number = port.filename();
  const std::string layer = value_of(port / "link_layer");
  Reading reading{.part = {.kind = ComponentKind::network,
                           .name = adapter.filename().string() + (number == "1" ? "" : ":" + number)},
                  .model = value_of(adapter / "hca_type") + " " + layer};
  recorder.understood(source);
  if (!take(recorder, reading, port_state, port / "state"))
    return recorder.problem(fmt::format("{} gives no state", (port / "state").string()));
  if (!take(recorder, reading, port_rate, port / "rate") && reading.value(port_state) == 4) {
    return recorder.problem(fmt::format("{} gives no rate", (port / "rate").string()));
  }
  recorder.set(reading, infiniband, layer == "InfiniBand" ? 1 : 0, {layer});
  take(recorder, reading, physical_state, port / "phys_state");
  take(recorder, reading, lid, port / "lid");
  for (const char* name : {"link_downed", "local_link_integrity_errors", "excessive_buffer_overrun_errors",
                           "symbol_error", "port_rcv_errors"}) {
    const fs::path file = port / "counters" / name;
    count(recorder, "port-errors-total", reading.part, file, value_of(file));
  }
  recorder.keep(reading);
}

void look_at_link(const NodeView& node, const fs::path& device, Recorder& recorder) {
  std::error_code error;
  const std::string address = device.filename();
  const bool drive = fs::exists(device / "nvme", error);
  if (!drive && !fs::exists(device / "infiniband", error)) return;
  // Both lead to one folder, but a capture may hold only the second.
  const fs::path folder =
      fs::exists(device / "current_link_width", error)
          ? device
          : node.root / "sys/class/pci_bus" / address.substr(0, address.rfind(':')) / "device" / address;
  Reading reading{.part = {.kind = ComponentKind::pcie, .pci = to_pci(address)},
                  .model = (drive ? "NVMe " : "RDMA ") + value_of(device / "device")};
  // Boot drives are often slower than the others, so a drive of no known model has no siblings.
  if (reading.model == "NVMe ") reading.model += address;
  if (take(recorder, reading, Measure::pcie_width, folder / "current_link_width")) recorder.understood(source);
  take(recorder, reading, Measure::pcie_width_max, folder / "max_link_width");
  take(recorder, reading, Measure::pcie_generation, folder / "current_link_speed");
  take(recorder, reading, Measure::pcie_generation_max, folder / "max_link_speed");
  recorder.keep(reading);
}

}  // namespace

bool has_gpu_of(const NodeView& node, std::string_view vendor) {
  return std::ranges::any_of(pci_devices(node), [&](const fs::path& device) {
    const std::string kind = value_of(device / "class");
    return (kind.starts_with("0x03") || kind.starts_with("0x12")) && value_of(device / "vendor") == vendor;
  });
}

void look_at_ports(const NodeView& node, Recorder& recorder) {
  std::vector<fs::path> adapters = entries_of(node.root / "sys/class/infiniband");
  for (const fs::path& device : adapters.empty() ? pci_devices(node) : std::vector<fs::path>()) {
    std::ranges::copy(entries_of(device / "infiniband"), std::back_inserter(adapters));
  }
  for (const fs::path& adapter : adapters) {
    const auto ports = entries_of(adapter / "ports");
    if (ports.empty()) recorder.problem(fmt::format("{} lists no ports", adapter.string()));
    for (const fs::path& port : ports) look_at_port(adapter, port, recorder);
  }
}

void look_at_pcie(const NodeView& node, Recorder& recorder) {
  for (const fs::path& device : pci_devices(node)) {
    look_at_link(node, device, recorder);
    // Every device is read, since a port counts the errors of what hangs below it.
    for (const auto& [file, signature] : {std::pair{"aer_dev_correctable", "pcie-corrected-total"},
                                          {"aer_dev_nonfatal", "pcie-uncorrectable"},
                                          {"aer_dev_fatal", "pcie-fatal"}}) {
      const std::string text = value_of(device / file);
      if (!contains(text, "TOTAL_ERR_")) continue;
      recorder.understood(source);
      count(recorder, signature, {.kind = ComponentKind::pcie, .pci = to_pci(device.filename().string())},
            device / file, text.substr(text.rfind(' ') + 1));
    }
  }
}

void look_at_memory(const NodeView& node, Recorder& recorder) {
  for (const fs::path& controller : entries_of(node.root / "sys/devices/system/edac/mc")) {
    if (!controller.filename().string().starts_with("mc")) continue;
    recorder.understood(source);
    const std::string uncorrected = value_of(controller / "ue_count");
    if (!to_unsigned(uncorrected))
      recorder.problem(fmt::format("{} gives no count", (controller / "ue_count").string()));
    bool named = false;
    for (const fs::path& dimm : entries_of(controller)) {
      const Component part{.kind = ComponentKind::memory, .name = printable(value_of(dimm / "dimm_label"), 80)};
      const std::string own = value_of(dimm / "dimm_ue_count");
      named = named || to_unsigned(own) > 0U;
      count(recorder, "memory-uncorrectable", part, dimm / "dimm_ue_count", own);
      count(recorder, "memory-corrected-total", part, dimm / "dimm_ce_count", value_of(dimm / "dimm_ce_count"));
    }
    if (!named)
      count(recorder, "memory-uncorrectable", {.kind = ComponentKind::memory}, controller / "ue_count", uncorrected);
  }
}

}  // namespace gpumend
