#include "controller/serve.h"

#include <unistd.h>

#include <array>
#include <csignal>

#include "controller/api/dispatch.h"
#include "platform/file.h"
#include "platform/log.h"
#include "platform/process.h"
#include "platform/secret.h"
#include "platform/signals.h"

namespace gpumend {
namespace {

std::string own_host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

// How the other controllers reach this one.
Result<Leader> introduce(const Config& config, std::uint16_t port, Store& store) {
  Result<std::string> host = config.address;
  if (config.store.shared() && (config.address == "0.0.0.0" || config.address == "::")) host = store.own_address();
  if (host && config.address != *host && (host->empty() || host->starts_with("127.") || *host == "::1"))
    host = own_host_name();
  const auto holder = new_secret();
  if (!host || !holder) return failure(host ? holder : host);
  return Leader{*holder, config.advertise.empty() ? url_of(config.tls.has_value(), *host, port) : config.advertise};
}

void reload_on_hangups(const Descriptor& signals, Controller& controller) {
  while (next_signal(signals) == SIGHUP) {
    controller.post([](Controller& self) {
      if (const auto reloaded = self.reload("SIGHUP"); !reloaded) log_error(reloaded.error().message);
      return Controller::AfterCommit();
    });
  }
}

}  // namespace

Result<> check_config(const std::optional<std::filesystem::path>& config_file) {
  return Catalog::built_in()
      .and_then([&](const Catalog& catalog) { return load_config(config_file, catalog); })
      .map(log_warnings);
}

Result<> serve(const std::optional<std::filesystem::path>& config_file) {
  const auto catalog = Catalog::built_in();
  if (!catalog) return failure(catalog);
  auto config = load_config(config_file, *catalog);
  if (!config) return failure(config);
  set_log_format(config->log_format);
  log_warnings(*config);
  const auto signals = catch_signals();
  if (!signals) return failure(signals);

  // So that a write past a limit on file size fails, as one to a full disk does.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_ERR) return fail("cannot set up signals: {}", last_error());

  auto folder = DataFolder::claim(config->store);
  if (!folder) return failure(folder);
  const auto tls = config->tls;
  const auto certificate = tls ? CertificateWatch::open(*tls) : nullptr;
  if (!certificate) return failure(certificate);
  Metrics metrics;
  const auto http = HttpServer::bind(config->address, config->port, *certificate, metrics);
  if (!http) return failure(http);
  auto store = folder->open_store();
  if (!store) return failure(store);
  const auto self = introduce(*config, (*http)->port(), *store);
  if (!self) return failure(self);
  const std::string name = config->advertise.empty()
                               ? fmt::format("{}:{}", own_host_name(), config->data.lexically_normal().string())
                               : config->advertise;
  const std::string greeting = fmt::format("serving the API and the console on {} in mode {}; its data folder is {}",
                                           url_of(config->tls.has_value(), config->address, (*http)->port()),
                                           config->settings.policy.mode, config->data.string());

  // Each of these is used by the threads of those below it.
  const Api api;
  Background background;
  Relay relay;
  const auto controller =
      Controller::start({&*catalog, [&] { return load_config(config_file, *catalog); }, &metrics, *certificate, *self,
                         [&](const Leader& leader) { relay.follow(leader); }, &*folder, name},
                        std::move(*config), std::move(*store));
  if (!controller) return failure(controller);
  keep_a_supervisor_ready();
  SubmissionReader submissions(*catalog);
  (*http)->start(Dispatch(**controller, api, background, submissions, relay));
  log_info(greeting);

  reload_on_hangups(*signals, **controller);
  log_info("stopping; repairs under way go on at the next start, or under a standby");
  (*http)->stop();
  return {};
}

}  // namespace gpumend
