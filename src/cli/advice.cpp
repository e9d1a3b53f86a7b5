#include "cli/advice.h"

namespace gpumend {

std::string next_step(const Diagnosis& diagnosis) {
  const Component& part = diagnosis.component;
  const std::string_view when =
      diagnosis.verdict == Verdict::faulty ? "Take the node out of service, then" : "When the node is next idle,";
  switch (diagnosis.action()) {
    case Action::none: return "Nothing for the node. Tell the job's owner.";
    case Action::watch:
      return diagnosis.verdict == Verdict::inconclusive
                 ? "Have a person judge it. It is no reason by itself to take the node out."
                 : "Leave the node in service, and watch for more.";
    case Action::gpu_reset:
      return fmt::format(
          "{} stop everything that uses {}, monitoring included, and run 'nvidia-smi -r{}'. Local data is kept. Where "
          "that is refused, as it often is in a VM, reboot.",
          when, part.kind == ComponentKind::gpu ? "the GPU" : "its GPUs",
          part.kind == ComponentKind::gpu && part.pci ? " -i " + part.pci->str() : "");
    case Action::reboot: return fmt::format("{} reboot it. That ends its jobs; local data is kept.", when);
    case Action::ticket: return fmt::format("{} have a technician look at it.", when);
    default: return fmt::format("{} carry out a {}.", when, diagnosis.action());
  }
}

}  // namespace gpumend
