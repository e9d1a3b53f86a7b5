#include "controller/storage/archive.h"

#include <sys/stat.h>
#include <unistd.h>

#include "codec/codec.h"
#include "controller/config/config.h"
#include "controller/storage/audit_report.h"
#include "controller/storage/data_folder.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

Result<StoreAddress> address_in(const fs::path& config) {
  return load_store_address(config.empty() ? std::nullopt : std::optional(config));
}

std::string audit_json(const Audit& audit) { return codec::encode(AuditReport::of(audit)); }

}  // namespace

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
  auto data = DataFolder::claim(*address);
  if (!data) return failure(data);
  auto store = data->restore(file);
  if (!store) return failure(store);
  const Time now = wall_clock();
  return store->mark_restored(now, actor, "restored from " + printable(file.filename().string(), 200))
      .and_then([&](const auto&) { return data->revoke_tokens_again(*store, now); })
      .and_then([&](const auto&) { return data->replace_credentials_again(*store); })
      .and_then([&] { return store->commit(); })
      .and_then([&] { return store->audit(std::nullopt); })
      .map(audit_json);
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
