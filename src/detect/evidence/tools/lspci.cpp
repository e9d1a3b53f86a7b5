#include <algorithm>

#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

// Only GPUs, NVSwitches, RDMA adapters and NVMe drives are judged. Bridges and management ports run below
// their maximum by design.
std::optional<ComponentKind> kind_of_device(std::string_view type, std::string_view name) {
  const bool display = type.starts_with("3D ") || type.starts_with("VGA ");
  if (contains(name, "NVIDIA") && display) return ComponentKind::gpu;
  if (contains(name, "NVIDIA") && type.starts_with("Bridge")) return ComponentKind::nvswitch;
  if (contains(name, "[AMD") && (type.starts_with("Processing acc") || type.starts_with("Display ")))
    return ComponentKind::gpu;
  if (type.starts_with("Non-Volatile") || (contains(name, "Mellanox") && contains(type, "controller")))
    return ComponentKind::pcie;
  return std::nullopt;
}

class Lspci : public Tool {
 public:
  bool read(const Line& line, Recorder& recorder) override {
    static const Pattern heading = pattern(R"(^((?:[0-9a-f]{4,}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]) ([^:]+): (.*))");
    static const Pattern link = pattern(R"(^Lnk(Cap|Sta):.*Speed ([\d.]+)GT/s[^,]*, Width x([1-9]\d*)([ ,]|$))");
    if (const auto parts = heading.capture(line.text); !parts.empty()) {
      finish(recorder);
      const auto kind = kind_of_device(parts[2], parts[3]);
      if (!kind) return true;
      recorder.understood("lspci");
      device_.part = {.kind = *kind, .pci = to_pci(parts[1])};
      device_.model = parts[3].substr(0, parts[3].find(" ("));
      recorder.set(device_, Measure::listed, 1, line);
      recorder.set(device_, Measure::lost, contains(line.text, "(rev ff)") ? 1 : 0, line);
      return true;
    }
    const bool own = line.text.starts_with("Lnk") || line.text.starts_with("DevSta:") ||
                     line.text.starts_with("Capabilities: ") || line.text.starts_with("!!! ");
    if (!device_.part.pci || !own) return own;
    if (const auto parts = link.capture(line.text); !parts.empty()) {
      const bool most = parts[1] == "Cap";
      recorder.set(device_, most ? Measure::pcie_generation_max : Measure::pcie_generation,
                   pcie_generation_of(leading_number(parts[2])), line);
      // "x1" at the very end may be what is left of "x16".
      if (parts[3] != "1" || !parts[4].empty())
        recorder.set(device_, most ? Measure::pcie_width_max : Measure::pcie_width, leading_number(parts[3]), line);
    }
    if (line.text.starts_with("!!! Unknown header type 7f")) recorder.set(device_, Measure::lost, 1, line);
    if (line.text.starts_with("DevSta:") && contains(line.text, " FatalErr+"))
      recorder.set(device_, Measure::pcie_fatal_seen, 1, line);
    if (contains(line.text, "<access denied>"))
      recorder.remark("lspci ran without root, so it does not show the links");
    return true;
  }

  void finish(Recorder& recorder) override {
    recorder.keep(device_);
    device_ = {};
  }

 private:
  Reading device_;
};

}  // namespace

ToolKind lspci_tool() {
  return kind_of<Lspci>(
      "lspci", {": NVIDIA Corporation", ": Mellanox Technologies", "[AMD/ATI]", " Non-Volatile memory controller"});
}

}  // namespace gpumend
