#include "cli/commands/doctor.h"

#include "codec/codec.h"
#include "inventory/csv.h"
#include "terminal/terminal.h"

namespace gpumend {

int doctor(const std::function<Result<std::vector<DoctorCheck>>(const std::vector<NodeName>&)>& examine,
           const std::vector<std::string>& nodes, bool json) {
  const auto trials = (nodes.empty() ? std::vector<NodeName>() : expand_hosts(join(nodes, ","))).and_then(examine);
  if (!trials) return complain(trials.error(), exit_usage);
  codec::Json items = codec::Json::array();
  std::size_t failed = 0;
  for (const DoctorCheck& trial : *trials) {
    const std::string text = printable(trial.found ? *trial.found : trial.found.error().message);
    failed += trial.found ? 0U : 1U;
    items.push_back({{"subject", trial.subject}, {"ok", trial.found.has_value()}, {"detail", text}});
    if (!json) fmt::print("{:6} {}: {}\n", trial.found ? "ok" : "FAILED", printable(trial.subject), text);
  }
  if (json) {
    fmt::print("{}\n", codec::dump(items, 2));
  } else {
    fmt::print("{} of {} failed. Nothing was changed.\n", failed, counted(trials->size(), "trial"));
  }
  return failed == 0 ? 0 : exit_refused;
}

}  // namespace gpumend
