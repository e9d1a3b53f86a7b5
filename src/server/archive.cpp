#include "server/archive.h"

#include <sys/stat.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/file.h"
#include "server/config.h"
#include "wire/codec.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

Result<StoreAddress> address_in(const fs::path& config) {
  return load_store_address(config.empty() ? std::nullopt : std::optional(config));
}

Result<> pause_fleet(Store& store, const fs::path& file, const std::string& actor) {
  return store.fleet().and_then([&](FleetRecord fleet) {
    const Time now = wall_clock();
    const std::string reason = "restored from " + printable(file.filename().string(), 200);
    std::erase_if(fleet.suspensions, [](const Suspension& each) { return each.kind == SuspensionKind::pause; });
    fleet.suspensions.push_back({SuspensionKind::pause, "fleet", now, std::nullopt, actor, reason});
    return store.write(Step{
        .fleet = std::move(fleet),
        .history = {
            {.time = now, .kind = HistoryKind::suspension, .actor = actor, .text = "Paused the fleet: " + reason}}});
  });
}

}  // namespace

std::string audit_json(const Audit& audit) {
  return wire::dump({{"intact", audit.problem.empty()},
                     {"entries", audit.end.entry},
                     {"anchor", audit.end.entry == 0 ? "" : fmt::format("{}:{}", audit.end.entry, audit.end.hash)},
                     {"problem", audit.problem}});
}

Result<std::string> back_up(const fs::path& config, const fs::path& file) {
  return address_in(config)
      .and_then([&](const StoreAddress& address) { return Store::back_up(address, file); })
      .map(audit_json);
}

Result<std::string> restore(const fs::path& config, const fs::path& file, const std::string& actor) {
  const auto address = address_in(config);
  if (!address) return failure(address);
  const fs::path folder = address->file.parent_path();
  if (struct stat about{}; ::geteuid() == 0 && ::stat(folder.c_str(), &about) == 0 && about.st_uid != 0)
    return fail("{} belongs to user {}, who could not open root's files. Run this as that user", folder.string(),
                about.st_uid);
  const auto claim = claim_folder(folder);
  if (!claim) return failure(claim);
  return Store::restore(file, *address).and_then([&](Store store) {
    return pause_fleet(store, file, actor)
        .and_then([&] { return store.commit(); })
        .and_then([&] { return store.audit(std::nullopt); })
        .map(audit_json);
  });
}

Result<std::string> audit_store(const fs::path& config, const fs::path& file, const std::string& anchor) {
  std::optional<HistoryEnd> end;
  if (!anchor.empty()) {
    const auto given = HistoryEnd::parse(anchor);
    if (!given) return failure(given);
    end = *given;
  }
  return (file.empty() ? address_in(config) : StoreAddress{file})
      .and_then(Store::open_to_read)
      .and_then([&](Store store) { return store.audit(end); })
      .map(audit_json);
}

}  // namespace gpumend
