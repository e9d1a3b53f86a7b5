#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/named.h"
#include "base/result.h"

namespace gpumend {

struct PciAddress {
  std::uint32_t domain = 0;
  std::uint8_t bus = 0;
  std::uint8_t device = 0;
  std::uint8_t function = 0;

  // "0000:5d:00.0". The function may be left out, as Xid lines do.
  [[nodiscard]] static Result<PciAddress> parse(std::string_view text);
  [[nodiscard]] std::string str() const;
  auto operator<=>(const PciAddress&) const = default;
};

enum class ComponentKind : std::uint8_t {
  host,
  gpu,
  nvswitch,
  driver,
  network,
  memory,
  cpu,
  disk,
  pcie,
  chassis,
  job,
  service
};
constexpr auto names_of(ComponentKind) {
  return words("host", "gpu", "nvswitch", "driver", "network", "memory", "cpu", "disk", "pcie", "chassis", "job",
               "service");
}

// The name of the GPUs as one part, for a fault that all of them show.
constexpr std::string_view every_gpu = "all";

// A part of a node. Fields that the evidence did not give are empty.
struct Component {
  ComponentKind kind = ComponentKind::host;
  std::optional<PciAddress> pci;
  std::string uuid;
  std::string serial;
  std::string mig;   // "GPU-I:05 GPU-CI:00"
  std::string name;  // what the node's tools call it: a GPU's index, "mlx5_4", "nvme2", a DIMM's label

  bool operator==(const Component&) const = default;
};

// The same physical part of one node, whatever else is known about it.
[[nodiscard]] inline bool same_part(const Component& a, const Component& b) {
  return a.kind == b.kind && a.pci == b.pci && (a.pci || a.name == b.name);
}

// The systemd unit that restarts the part, or nothing. It holds nothing that a shell or an option parser would act on.
[[nodiscard]] std::string service_of(const Component& part);

// "GPU 0000:5d:00.0", "the driver".
[[nodiscard]] std::string describe(const Component& component);

}  // namespace gpumend
