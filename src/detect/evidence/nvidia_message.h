#pragma once

#include <optional>
#include <string_view>

#include "catalog/catalog.h"
#include "model/component.h"

// Parses the fixed parts of the NVIDIA driver's kernel messages. The views point into the message.
namespace gpumend {

// "NVRM: Xid (PCI:0000:5d:00): 79, ..." or "nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): 20034, ...".
struct CodedMessage {
  CodeFamily family = CodeFamily::xid;
  unsigned code = 0;
  PciAddress pci;
  std::string_view mig;
  std::string_view process;
  std::string_view body;
};
[[nodiscard]] std::optional<CodedMessage> parse_coded_message(std::string_view message);

// The lines that name a GPU ahead of its first Xid. A serial with no address belongs to the last GPU named.
struct IdentityMessage {
  std::optional<PciAddress> pci;
  std::string_view uuid;
  std::string_view serial;
};
[[nodiscard]] std::optional<IdentityMessage> parse_identity_message(std::string_view message);

// Where a driver's message starts in a line whose prefix is not understood.
[[nodiscard]] std::optional<std::size_t> find_driver_message(std::string_view text);

}  // namespace gpumend
