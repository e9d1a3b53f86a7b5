// The checks that read only sysfs. Totals of corrected errors are only listed, and `Trend` judges their rates.

#include <algorithm>

#include "agent/checks/checks.h"
#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view source = "sysfs";

// Returns whether the file held a number.
bool take(Recorder& recorder, Reading& reading, Measure measure, const fs::path& file) {
  const std::string text = value_of(file);
  const auto hexadecimal = text.starts_with("0x") ? to_unsigned(text) : std::nullopt;
  auto value = hexadecimal ? std::optional(static_cast<double>(*hexadecimal)) : leading_number(text);
  if (measure == Measure::pcie_generation || measure == Measure::pcie_generation_max) value = pcie_generation_of(value);
  recorder.set(reading, measure, value, {fmt::format("{}: {}", file.string(), text)});
  return value.has_value();
}

// Either of `signature` and `limit` may be empty. Returns the count, if it is one.
std::optional<std::uint64_t> count(Inspection& inspection, const Component& part, const fs::path& file,
                                   std::string_view number, std::string_view signature, std::string_view limit) {
  const auto times = to_number<std::uint64_t>(number);
  if (times && !limit.empty())
    inspection.sample.gauges.push_back({std::string(limit), part, static_cast<double>(*times)});
  if (times > 0U && !signature.empty()) {
    Signal signal = inspection.recorder.make(signature, {fmt::format("{}: {}", file.string(), number)});
    signal.component = part;
    signal.count = std::min(times.value_or(0), max_count);
    inspection.recorder.add(signal);
  }
  return times;
}

void inspect_port(Inspection& inspection, const fs::path& adapter, const fs::path& port) {
  using enum Measure;
  Recorder& recorder = inspection.recorder;
  const std::string number = port.filename();
  const std::string name = printable(adapter.filename().string() + (number == "1" ? "" : ":" + number), 80);
  if (inspection.ignores(name)) return;
  const std::string layer = value_of(port / "link_layer");
  const std::string type = value_of(adapter / "hca_type");
  Reading reading{.part = {.kind = ComponentKind::network, .name = name}, .model = type + " " + layer};
  recorder.understood(source);
  inspection.sample.watched_files.emplace_back(port / "state", value_of(port / "state"));
  recorder.set(reading, infiniband, layer == "InfiniBand" ? 1 : 0, {layer});
  take(recorder, reading, port_state, port / "state");
  const double state = reading.value(port_state).value_or(-1);
  const bool has_state = state >= 0 && state <= 5;
  if (!has_state || (!take(recorder, reading, port_rate, port / "rate") && state == port_active)) {
    recorder.problem(fmt::format("{} gives no {}", port.string(), has_state ? "rate" : "state"));
    reading.facts.erase(port_state);  // the port exists, and may be good
    return recorder.keep(reading);
  }
  take(recorder, reading, physical_state, port / "phys_state");
  take(recorder, reading, lid, port / "lid");

  std::size_t unread = 0;
  for (const char* counter : {"link_downed", "local_link_integrity_errors", "excessive_buffer_overrun_errors",
                              "symbol_error", "port_rcv_errors"}) {
    const fs::path file = port / "counters" / counter;
    const std::string text = value_of(file);
    if (count(inspection, reading.part, file, text, "port-errors-total", counter)) continue;
    // Some adapters have no such counters, and say so.
    if (contains(text, "no PMA") || !present(file)) {
      ++unread;
    } else {
      recorder.problem(fmt::format("{} gives no number", file.string()));
    }
  }
  if (unread > 0) recorder.remark(fmt::format("{} does not keep {} of the error counters", name, unread));
  for (const char* counter : {"link_error_recovery", "port_xmit_discards"})
    inspection.gauge(counter, reading.part, port / "counters" / counter);
  for (const char* counter : {"rnr_nak_retry_err", "local_ack_timeout_err", "roce_slow_restart"})
    inspection.gauge(counter, reading.part, port / "hw_counters" / counter);

  Part& part = inspection.sample.parts.emplace_back(
      Part{reading.part, printable(type, 80), printable(value_of(adapter / "fw_ver"), 64)});
  part.component.serial = printable(value_of(adapter / "node_guid"), 64);
  recorder.keep(reading);
}

void inspect_link(Inspection& inspection, const fs::path& device) {
  const std::string address = device.filename();
  const bool drive = present(device / "nvme");
  if (!drive && !present(device / "infiniband")) return;
  // Both paths lead to one folder, but a copy of sysfs may hold only the second.
  const fs::path folder =
      present(device / "current_link_width")
          ? device
          : inspection.node.root / "sys/class/pci_bus" / address.substr(0, address.rfind(':')) / "device" / address;
  Reading reading{.part = {.kind = ComponentKind::pcie, .pci = to_pci(address)},
                  .model = (drive ? "NVMe " : "RDMA ") + value_of(device / "device")};
  // Boot drives are often slower than the others, so a drive of no known model has no siblings.
  if (reading.model == "NVMe ") reading.model += address;
  Recorder& recorder = inspection.recorder;
  if (const fs::path width = folder / "current_link_width"; take(recorder, reading, Measure::pcie_width, width)) {
    recorder.understood(source);
  } else if (present(width)) {
    recorder.problem(fmt::format("{} gives no number", width.string()));
  }
  take(recorder, reading, Measure::pcie_width_max, folder / "max_link_width");
  take(recorder, reading, Measure::pcie_generation, folder / "current_link_speed");
  take(recorder, reading, Measure::pcie_generation_max, folder / "max_link_speed");
  recorder.keep(reading);
}

// A card in a slot, which could vanish, and which no other check lists. What sits directly on a root bus is part of
// the processor, or is a virtual machine's disk or network interface that may be detached at any time.
void list_card(Inspection& inspection, const fs::path& device) {
  std::error_code error;
  const auto address = to_pci(device.filename().string());
  const bool in_a_slot = to_pci(fs::read_symlink(device, error).parent_path().filename().string()).has_value();
  if (!address || address->function != 0 || !in_a_slot || present(device / "physfn")) return;
  const std::string kind = value_of(device / "class");
  const std::string vendor = value_of(device / "vendor");
  constexpr auto left_out = words("0x0604",             // a bridge
                                  "0x0108",             // an NVMe drive
                                  "0x0207",             // an InfiniBand adapter
                                  "0x0302", "0x1200");  // a GPU
  const bool virtual_disk = vendor == "0x1af4" && kind.starts_with("0x01");
  if (virtual_disk || std::ranges::count(left_out, std::string_view(kind).substr(0, 6)) > 0) return;
  // As 'lspci -n' prints it.
  const auto digits = [](std::string_view id) { return printable(id.substr(std::min<std::size_t>(2, id.size())), 8); };
  inspection.sample.parts.push_back(
      {{.kind = ComponentKind::pcie, .pci = address}, digits(vendor) + ":" + digits(value_of(device / "device"))});
}

}  // namespace

std::vector<fs::path> pci_devices(const NodeView& node) { return entries_of(node.root / "sys/bus/pci/devices"); }

bool has_device(const NodeView& node, std::string_view vendor, std::string_view kind) {
  return std::ranges::any_of(pci_devices(node), [&](const fs::path& device) {
    std::error_code error;
    return value_of(device / "vendor") == vendor && value_of(device / "class").starts_with(kind) &&
           !contains(fs::read_symlink(device / "driver", error).filename().string(), "vfio");
  });
}

void inspect_ports(Inspection& inspection) {
  std::vector<fs::path> adapters = entries_of(inspection.node.root / "sys/class/infiniband");
  for (const fs::path& device : adapters.empty() ? pci_devices(inspection.node) : std::vector<fs::path>())
    std::ranges::copy(entries_of(device / "infiniband"), std::back_inserter(adapters));
  for (const fs::path& adapter : adapters) {
    // Virtual functions come and go with containers, and share their adapter's link.
    if (inspection.ignores(adapter.filename().string()) || present(adapter / "device/physfn")) continue;
    const auto ports = entries_of(adapter / "ports");
    if (ports.empty()) inspection.recorder.problem(fmt::format("{} lists no ports", adapter.string()));
    for (const fs::path& port : ports) inspect_port(inspection, adapter, port);
  }
}

void inspect_pcie(Inspection& inspection) {
  struct Severity {
    const char* file;
    const char* signature;
    const char* limit;
  };
  for (const fs::path& device : pci_devices(inspection.node)) {
    inspect_link(inspection, device);
    list_card(inspection, device);
    // Every device is read, since a port counts the errors of what hangs below it.
    for (const Severity& each : {Severity{"aer_dev_correctable", "pcie-corrected-total", "aer_correctable"},
                                 {"aer_dev_nonfatal", "pcie-uncorrectable", "aer_nonfatal"},
                                 {"aer_dev_fatal", "pcie-fatal", ""}}) {
      const fs::path file = device / each.file;
      if (!present(file)) continue;
      const std::string text = value_of(file);
      const Component part{.kind = ComponentKind::pcie, .pci = to_pci(device.filename().string())};
      inspection.recorder.understood(source);
      if (!contains(text, "TOTAL_ERR_") ||
          !count(inspection, part, file, text.substr(text.rfind(' ') + 1), each.signature, each.limit)) {
        inspection.recorder.problem(fmt::format("{} gives no total", file.string()));
      }
    }
  }
}

void inspect_dimms(Inspection& inspection) {
  for (const fs::path& controller : entries_of(inspection.node.root / "sys/devices/system/edac/mc")) {
    if (!controller.filename().string().starts_with("mc")) continue;
    inspection.recorder.understood(source);
    const auto read = [&](const Component& part, const fs::path& file, const char* signature, const char* limit) {
      const auto times = count(inspection, part, file, value_of(file), signature, limit);
      if (!times && (present(file) || file == controller / "ue_count"))
        inspection.recorder.problem(fmt::format("{} gives no count", file.string()));
      return times;
    };
    bool has_dimms = false;
    bool blamed = false;
    for (const fs::path& dimm : entries_of(controller)) {
      const std::string label = value_of(dimm / "dimm_label");
      const Component part{
          .kind = ComponentKind::memory,
          .name = printable(label.empty() ? fs::relative(dimm, controller.parent_path()).string() : label, 80)};
      blamed = read(part, dimm / "dimm_ue_count", "memory-uncorrectable", "") > 0U || blamed;
      if (!read(part, dimm / "dimm_ce_count", "memory-corrected-total", "dimm_corrected_errors")) continue;
      has_dimms = true;
      // A DIMM is named by its position, since labels are set some time after a boot, and may repeat.
      const std::string place = controller.filename().string() + "/" + dimm.filename().string();
      inspection.sample.parts.push_back({{.kind = ComponentKind::memory, .name = printable(place, 80)}});
    }
    const Component all{.kind = ComponentKind::memory, .name = "of " + printable(controller.filename().string(), 40)};
    if (!has_dimms) read(all, controller / "ce_count", "memory-corrected-total", "dimm_corrected_errors");
    read(all, controller / "ue_count", blamed ? "" : "memory-uncorrectable", "");
  }
  // A running node has memory, so an empty list only means that no driver reports it.
  if (inspection.sample.parts.empty()) inspection.sample.lists_parts = false;
}

}  // namespace gpumend
