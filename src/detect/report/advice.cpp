#include "detect/report/advice.h"

#include "detect/diagnosis/root_cause.h"

namespace gpumend {

std::string next_step(const Catalog& catalog, const Diagnosis& diagnosis) {
  const Signature* signature = catalog.find(diagnosis.signature);
  if (signature != nullptr && !signature->step.empty() && first_rung(*signature) == diagnosis.action())
    return signature->step;
  const Component& part = diagnosis.component;
  const std::string_view when =
      diagnosis.verdict == Verdict::faulty ? "Take the node out of service, then" : "When the node is next idle,";
  switch (diagnosis.action()) {
    case Action::none: return "Nothing for the node. Tell the job's owner.";
    case Action::validate:
      return fmt::format("{} test it: {}. That takes some minutes and changes nothing.", when,
                         part.kind == ComponentKind::network ? "'ibstat', and 'ib_write_bw' to a good node"
                                                             : "'dcgmi diag -r 2', and 'nvidia-smi -q' under load");
    case Action::restart_service:
      if (part.kind == ComponentKind::service) return fmt::format("{} run 'systemctl restart {}'.", when, part.name);
      return fmt::format(
          "{} run 'systemctl restart nvidia-fabricmanager'. Jobs that use NVLink may fail; local data is kept.", when);
    case Action::watch:
      return diagnosis.verdict == Verdict::inconclusive
                 ? "Have a person judge it. It is no reason by itself to take the node out."
                 : "Leave the node in service, and watch for more.";
    case Action::gpu_reset:
      return fmt::format(
          "{} stop everything that uses {}, monitoring included, and run 'nvidia-smi -r{}'. Local data is kept. Where "
          "that is refused, as it often is in a VM, reboot.",
          when, part.kind == ComponentKind::gpu ? "the GPU" : "its GPUs",
          part.kind == ComponentKind::gpu && (part.pci || to_number<unsigned>(part.name))
              ? " -i " + (part.pci ? part.pci->str() : part.name)
              : "");
    case Action::port_reset: return "If its switch has other uplinks, run 'ibportstate LID PORT reset'.";
    case Action::port_disable:
      return "If its switch has enough other uplinks, run 'ibportstate LID PORT disable'. Then have the cable "
             "replaced.";
    default: return fmt::format("{} {}", when, traits_of(diagnosis.action()).by_hand);
  }
}

}  // namespace gpumend
