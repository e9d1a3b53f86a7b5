#include "cli/commands/doctor.h"

#include "codec/codec.h"
#include "inventory/csv.h"
#include "terminal/terminal.h"

namespace gpumend {

int doctor(const std::function<Result<std::vector<DoctorCheck>>(const std::vector<NodeName>&)>& examine,
           const std::vector<std::string>& nodes, bool json) {
  const auto checks = (nodes.empty() ? std::vector<NodeName>() : expand_hosts(join(nodes, ","))).and_then(examine);
  if (!checks) return complain(checks.error(), exit_usage);
  codec::Json items = codec::Json::array();
  std::size_t failed = 0;
  for (const DoctorCheck& check : *checks) {
    const std::string text = printable(check.found ? *check.found : check.found.error().message);
    failed += check.found ? 0U : 1U;
    items.push_back({{"subject", check.subject}, {"ok", check.found.has_value()}, {"detail", text}});
    if (!json) fmt::print("{:6} {}: {}\n", check.found ? "ok" : "FAILED", printable(check.subject), text);
  }
  if (json) {
    fmt::print("{}\n", codec::dump(items, 2));
  } else {
    fmt::print("{} of {} failed. Nothing was changed.\n", failed, counted(checks->size(), "trial"));
  }
  return failed == 0 ? 0 : exit_refused;
}

}  // namespace gpumend
