#include "model/component.h"

#include "base/text.h"

namespace gpumend {

Result<PciAddress> PciAddress::parse(std::string_view text) {
  const auto dot = text.find('.');
  const std::string_view slot = text.substr(0, dot);
  const auto first = slot.find(':');
  const auto second = slot.rfind(':');
  if (first != second) {
    const auto domain = to_number<std::uint32_t>(slot.substr(0, first), 16);
    const auto bus = to_number<std::uint8_t>(slot.substr(first + 1, second - first - 1), 16);
    const auto device = to_number<std::uint8_t>(slot.substr(second + 1), 16);
    const auto function = to_number<std::uint8_t>(dot == std::string_view::npos ? "0" : text.substr(dot + 1), 8);
    if (domain && bus && device && function && *function < 8) return PciAddress{*domain, *bus, *device, *function};
  }
  return fail("'{}' is not a PCI address such as 0000:5d:00.0", printable(text, 60));
}

std::string PciAddress::str() const { return fmt::format("{:04x}:{:02x}:{:02x}.{}", domain, bus, device, function); }

std::string service_of(const Component& part) {
  if (part.kind == ComponentKind::driver && part.name == "Fabric Manager") return "nvidia-fabricmanager";
  return part.kind == ComponentKind::service && is_unit_name(part.name) ? part.name : "";
}

std::string describe(const Component& component) {
  const std::string& name = component.name;
  const auto called = [&](std::string_view noun, std::string_view unnamed) {
    if (!component.pci) return name.empty() ? std::string(unnamed) : fmt::format("{} {}", noun, name);
    if (name.empty() || component.kind == ComponentKind::gpu) return fmt::format("{} {}", noun, component.pci->str());
    return fmt::format("{} {} ({})", noun, name, component.pci->str());
  };
  switch (component.kind) {
    case ComponentKind::gpu: return name == every_gpu ? "every GPU" : called("GPU", "a GPU");
    case ComponentKind::nvswitch: return called("NVSwitch", "an NVSwitch");
    case ComponentKind::driver: return name.empty() ? "the driver" : name;
    case ComponentKind::network: return called("port", "the network");
    case ComponentKind::memory: return called("DIMM", "host memory");
    case ComponentKind::cpu: return called("CPU", "a CPU");
    case ComponentKind::disk: return called(name.starts_with('/') ? "file system" : "disk", "a disk");
    case ComponentKind::pcie: return called("PCIe device", "a PCIe device");
    case ComponentKind::chassis: return name.empty() ? "the chassis" : name;
    case ComponentKind::service: return called("the service", "a service");
    case ComponentKind::job: return "the job";
    case ComponentKind::host: break;
  }
  return "the host";
}

}  // namespace gpumend
