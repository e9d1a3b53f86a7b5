#include "model/component.h"

#include "model/text.h"

namespace gpumend {

Result<PciAddress> PciAddress::parse(std::string_view text) {
  const auto dot = text.find('.');
  const auto parts = split(text.substr(0, dot), ':');
  if (parts.size() == 3) {
    const auto domain = to_number<std::uint32_t>(parts[0], 16);
    const auto bus = to_number<std::uint8_t>(parts[1], 16);
    const auto device = to_number<std::uint8_t>(parts[2], 16);
    const auto function = to_number<std::uint8_t>(dot == std::string_view::npos ? "0" : text.substr(dot + 1), 8);
    if (domain && bus && device && function && *function < 8) return PciAddress{*domain, *bus, *device, *function};
  }
  return fail("'{}' is not a PCI address such as 0000:5d:00.0", printable(text, 60));
}

std::string PciAddress::str() const { return fmt::format("{:04x}:{:02x}:{:02x}.{}", domain, bus, device, function); }

std::string describe(const Component& component) {
  switch (component.kind) {
    case ComponentKind::gpu: return component.pci ? "GPU " + component.pci->str() : "a GPU";
    case ComponentKind::nvswitch: return component.pci ? "NVSwitch " + component.pci->str() : "an NVSwitch";
    case ComponentKind::driver: return "the driver";
    case ComponentKind::host: break;
  }
  return "the host";
}

}  // namespace gpumend
