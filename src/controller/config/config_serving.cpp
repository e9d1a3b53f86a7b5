// Reads where the controller keeps its data, and how it is reached.

#include <arpa/inet.h>
#include <sys/utsname.h>

#include "controller/config/config_sections.h"
#include "platform/file.h"
#include "store/postgres.h"

namespace gpumend {
namespace {

constexpr std::uint64_t highest_rate = 1'000'000;

enum class StoreKind : std::uint8_t { sqlite, postgres };
constexpr auto names_of(StoreKind) { return words("sqlite", "postgres"); }

// Returns whether the address is one that only this machine can reach.
bool read_listen(const yaml::Value& value, Config& config) {
  const std::string text = value.text();
  const auto colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host == "localhost") host = "127.0.0.1";
  const auto port = colon == std::string::npos ? std::nullopt : to_number<std::uint16_t>(text.substr(colon + 1));
  in6_addr parsed{};
  if (!port || (inet_pton(AF_INET, host.c_str(), &parsed) != 1 && inet_pton(AF_INET6, host.c_str(), &parsed) != 1)) {
    value.reject(fmt::format("'{}' is not an IP address and a port, such as 127.0.0.1:7740", printable(text, 60)));
  }
  config.address = host;
  config.port = *port;
  return host.starts_with("127.") || host == "::1";
}

void read_advertise(const yaml::Value& value, ConfigContext& context, bool plain_allowed, Config& config) {
  if (!config.store.shared()) value.reject("only controllers that share a PostgreSQL reach each other");
  const std::string text = value.is_mapping() ? value.require(context.read_secret_source(value).read()) : value.text();
  const auto [origin, rest] = value.require(split_url(text));
  if (rest != "/") value.reject("expected a URL with no path, such as https://10.0.0.1:7740");
  const bool plain = origin.starts_with("http://");
  if (plain && config.tls) value.reject("with 'tls' it starts with https://");
  if (plain && !plain_allowed && !origin.starts_with("http://127.") && !origin.starts_with("http://[::1]"))
    value.reject("tokens would cross the network unencrypted. Set 'tls', or 'allow_plain_http: true'");
  config.advertise = origin;
}

// A container has its host's boot id.
ControllerHost this_host() {
  utsname system{};
  ::uname(&system);
  return {system.nodename, std::string(trim(read_file("/proc/sys/kernel/random/boot_id").value_or("")))};
}

}  // namespace

void read_store(const yaml::Value& top, ConfigContext& context, Config& config) {
  const auto data = top.find("data");
  config.data = context.folder / (data ? data->text() : "data");
  config.store.file = config.data / "gpumend.db";
  const auto store = top.find("store");
  if (!store) return;
  if (store->at("kind").choice<StoreKind>() == StoreKind::sqlite) return store->allow({"kind"});
  store->allow({"kind", "url", "password"});
  const yaml::Value url = store->at("url");
  if (url.is_mapping()) {
    config.store.url = context.read_secret_source(url);
  } else if (const auto sound = check_postgres_url(url.text(), Password::forbidden); sound) {
    config.store.url = url.text();
  } else {
    url.reject(sound.error().message);
  }
  if (const auto each = store->find("password")) config.store.password = context.read_secret_source(*each);
}

void read_serving(const yaml::Value& top, ConfigContext& context, Config& config) {
  if (const auto tls = top.find("tls")) {
    tls->allow({"certificate", "key"});
    const CertificateFiles files{context.folder / tls->at("certificate").text(),
                                 context.folder / tls->at("key").text()};
    if (const Time end = tls->require(Certificate::read(files)).expires; end < wall_clock())
      context.warnings.push_back("the certificate expired at " + format_time(end));
    config.tls = files;
  }
  const auto plain = top.find("allow_plain_http");
  const bool plain_allowed = plain && plain->boolean();
  if (plain && plain_allowed && config.tls) plain->reject("with 'tls', the controller takes no plain HTTP");
  if (const auto listen = top.find("listen"); listen && !read_listen(*listen, config) && !plain_allowed && !config.tls)
    listen->reject("tokens would cross the network unencrypted. Set 'tls', or 'allow_plain_http: true'");
  if (const auto each = top.find("advertise")) read_advertise(*each, context, plain_allowed, config);
  if (const auto each = top.find("request_rate")) {
    config.request_rate = each->at_least(1);
    if (config.request_rate > highest_rate) each->reject(fmt::format("must be at most {}", highest_rate));
  }
  if (const auto each = top.find("log_format")) config.log_format = each->choice<LogFormat>();
  if (!config.store.shared()) config.settings.only_controller = this_host();
}

}  // namespace gpumend
