#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "controller/auth/authenticator.h"
#include "controller/http/certificate.h"
#include "drivers/drivers.h"
#include "drivers/webhook/webhook.h"
#include "engine/settings.h"
#include "platform/log.h"
#include "store/store.h"

namespace gpumend {

// The controller's configuration, checked and ready for use. docs/configuration.md lists the keys.
struct Config {
  std::string address = "127.0.0.1";
  std::uint16_t port = 7740;
  std::optional<CertificateFiles> tls;
  std::string advertise;  // if it is empty, the controller works out its own URL
  std::filesystem::path data;
  StoreAddress store;
  LogFormat log_format = LogFormat::text;
  std::uint64_t request_rate = 1000;  // per second, for each token
  bool has_inventory_file = false;
  std::string inventory_text;  // of that file, kept only where the store is shared
  Settings settings;
  Drivers drivers;
  std::map<std::string, Caller> callers;  // by the digests of their tokens
  std::map<std::string, std::shared_ptr<const Target>> targets;
  std::set<std::string> programs;  // that it runs on this machine
  std::vector<std::string> notes;  // for the log
  std::vector<std::string> warnings;
};

// Relative paths start at `folder`. Nothing is started or written.
[[nodiscard]] Result<Config> parse_config(const TextFile& file, const std::filesystem::path& folder,
                                          const Catalog& catalog);

// Reads the file, or gives the defaults.
[[nodiscard]] Result<Config> load_config(const std::optional<std::filesystem::path>& path, const Catalog& catalog);
void log_warnings(const Config& config);

// Reads only `data` and `store`, so that a store can be restored where nothing else is in place yet.
[[nodiscard]] Result<StoreAddress> load_store_address(const std::optional<std::filesystem::path>& path);

}  // namespace gpumend
