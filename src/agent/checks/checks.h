#pragma once

#include <span>

#include "agent/checks/inspection.h"

// The checks that are safe under a running job. A new one is a function and a row in checks.cpp.
namespace gpumend {

struct BuiltInCheck {
  std::string_view name;
  void (*inspect)(Inspection&);
  std::vector<ComponentKind> covers;
  Duration every;
  Duration every_when_unsettled = 10s;  // the shorter interval while it sees a possible fault
};

[[nodiscard]] std::span<const BuiltInCheck> built_in_checks();

// Returns null for a site's script.
[[nodiscard]] const BuiltInCheck* built_in(const CheckSettings& check);

[[nodiscard]] Sample take_sample(const NodeView& node, const CheckSettings& check, StuckProcesses& stuck_processes,
                                 const std::stop_token& stop = {});

// A check may run several programs, each with its own timeout. A read of sysfs has no timeout, so this limits the
// whole.
[[nodiscard]] inline Duration longest_run(const CheckSettings& check) { return 5 * check.timeout + 1s; }
[[nodiscard]] inline std::string no_answer(const CheckSettings& check) {
  return "it has not answered within " + format_duration(longest_run(check));
}

// The board, the kernel and their versions.
[[nodiscard]] std::vector<Part> host_parts(const NodeView& node);

void inspect_gpus(Inspection& inspection);
void inspect_ports(Inspection& inspection);
void inspect_pcie(Inspection& inspection);
void inspect_dimms(Inspection& inspection);
void inspect_drives(Inspection& inspection);
void inspect_filesystems(Inspection& inspection);
void inspect_pressure(Inspection& inspection);
void inspect_services(Inspection& inspection);
void inspect_clock(Inspection& inspection);

// The sysfs folder of each PCI device.
[[nodiscard]] std::vector<std::filesystem::path> pci_devices(const NodeView& node);

// Whether the PCI bus has a device of this vendor, such as "0x10de", whose class starts with `kind`. A device that is
// passed through to a virtual machine does not count.
[[nodiscard]] bool has_device(const NodeView& node, std::string_view vendor, std::string_view kind);

// Whether the node has an AMD Instinct GPU. A display adapter does not count.
[[nodiscard]] bool has_amd_accelerator(const NodeView& node);

// Prints how full each file system is, one to a line. A path that follows "--write" is also tested for writing. On a
// hung file system the call never returns, so run this in a child process.
[[nodiscard]] int print_room(std::span<const std::string> arguments);

}  // namespace gpumend
