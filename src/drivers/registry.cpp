#include "drivers/registry.h"

#include "drivers/agent/agent.h"
#include "drivers/command/command.h"
#include "drivers/ipmi/ipmi.h"
#include "drivers/kubernetes/kubernetes.h"
#include "drivers/libvirt/libvirt.h"
#include "drivers/none/none.h"
#include "drivers/redfish/redfish.h"
#include "drivers/slurm/slurm.h"

namespace gpumend {

std::span<const RegisteredDriver> registered_drivers() {
  // Sections are read, and names are listed in messages, in this order. The first BMC driver that is configured is
  // the one that reads event logs and lights locators.
  static constexpr auto table = std::to_array<RegisteredDriver>({
      {no_scheduler, make_no_scheduler_driver},
      {"agent", make_agent_driver},
      {"slurm", make_slurm_driver},
      {"kubernetes", make_kubernetes_driver},
      {"redfish", make_redfish_driver},
      {"ipmi", make_ipmi_driver},
      {"libvirt", make_libvirt_driver},
      {"command", make_command_driver},
  });
  return table;
}

}  // namespace gpumend
