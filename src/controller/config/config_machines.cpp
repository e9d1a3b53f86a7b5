// BMCs and hypervisors, and the secrets and TLS settings that other sections have too.

#include "controller/config/config_sections.h"
#include "drivers/ipmi/ipmi.h"
#include "drivers/redfish/redfish.h"
#include "platform/file.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

// The keys that `redfish` and `ipmi` share.
PowerExecutor::Options read_power(const yaml::Value& value, Settings& settings) {
  if (!settings.bmc_address) settings.bmc_address = "";
  if (const auto each = value.find("address")) {
    if (!contains(each->text(), host_mark) || !is_address(with_host(each->text(), "n1")))
      each->reject("expected a name with {host} in it, such as \"{host}-bmc\"");
    if (!settings.bmc_address->empty() && *settings.bmc_address != each->text())
      each->reject("it differs from redfish.address");
    settings.bmc_address = each->text();
  }
  PowerExecutor::Options options;
  if (const auto each = value.find("timeout")) options.timeout = each->positive_duration();
  if (const auto each = value.find("off_for")) options.off_for = each->duration();
  return options;
}

void read_redfish(const yaml::Value& value, const fs::path& folder, Config& config) {
  value.allow({"address", "user", "password", "timeout", "off_for", "system", "tls"});
  PowerExecutor::Options power = read_power(value, config.settings);
  RedfishOptions options{value.at("user").text(), read_secret_source(value.at("password"), folder, config)};
  options.timeout = power.timeout;
  if (const auto each = value.find("system")) options.system = each->text();
  if (const auto each = value.find("tls")) options.tls = read_tls(*each, folder);
  power.dial = redfish_dialler(std::move(options));
  config.drivers.redfish = std::make_shared<PowerExecutor>(std::move(power));
}

void read_ipmi(const yaml::Value& value, const fs::path& folder, Config& config) {
  value.allow({"address", "user", "password", "timeout", "off_for", "cipher", "efi", "ipmitool"});
  PowerExecutor::Options power = read_power(value, config.settings);
  const auto program = value.find("ipmitool");
  IpmiOptions options{program_at(program ? program->text() : "ipmitool", folder, config), value.at("user").text(),
                      read_secret_source(value.at("password"), folder, config), std::nullopt, power.timeout};
  if (const auto each = value.find("cipher")) {
    options.cipher = each->number();
    if (each->number() == 0 || each->number() > 17) each->reject("must be from 1 to 17; most BMCs take 17 or 3");
  }
  if (const auto each = value.find("efi")) options.efi = each->boolean();
  power.dial = ipmi_dialler(std::move(options));
  config.drivers.ipmi = std::make_shared<PowerExecutor>(std::move(power));
}

void read_libvirt(const yaml::Value& value, const fs::path& folder, Config& config) {
  value.allow({"uri", "pool", "base", "timeout", "shutdown", "virsh"});
  const auto program = value.find("virsh");
  Libvirt::Options options{program_at(program ? program->text() : "virsh", folder, config), value.at("uri").text()};
  if (!contains(options.uri, host_mark) || !contains(options.uri, "://"))
    value.at("uri").reject("expected a URI with {host} in it, such as \"qemu+ssh://root@{host}/system\"");
  if (const auto each = value.find("pool")) options.pool = each->text();
  if (const auto each = value.find("base")) options.base = each->text();
  if (const auto each = value.find("timeout")) options.timeout = each->positive_duration();
  if (const auto each = value.find("shutdown")) options.shutdown = each->duration();
  config.drivers.libvirt = std::make_shared<Libvirt>(std::move(options));
}

}  // namespace

SecretSource read_secret_source(const yaml::Value& value, const fs::path& folder, Config& config) {
  constexpr std::string_view expected = "a secret is not written here; give {file: PATH} or {env: NAME}";
  if (!value.is_mapping() || value.entries().size() != 1) value.reject(expected);
  const auto file = value.find("file");
  if (!file && !value.find("env")) value.reject(expected);
  SecretSource source = file ? SecretSource{folder / file->text()} : SecretSource{.variable = value.at("env").text()};
  if (const auto read = source.read(); !read) config.warnings.push_back(read.error().message);
  return source;
}

HttpRoute read_tls(const yaml::Value& value, const fs::path& folder) {
  value.allow({"ca", "pin", "verify"});
  if (value.entries().size() > 1) value.reject("give one of 'ca', 'pin' and 'verify'");
  HttpRoute route;
  if (const auto each = value.find("ca")) {
    route.authorities = each->require(read_file(folder / each->text()));
    if (!contains(route.authorities, "BEGIN CERTIFICATE")) each->reject("the file holds no certificate in PEM");
  }
  if (const auto each = value.find("pin")) route.pin = each->require(parse_fingerprint(each->text()));
  if (const auto each = value.find("verify")) route.verify = each->boolean();
  return route;
}

void read_machines(const yaml::Value& top, const fs::path& folder, Config& config) {
  if (const auto each = top.find("redfish")) read_redfish(*each, folder, config);
  if (const auto each = top.find("ipmi")) read_ipmi(*each, folder, config);
  if (const auto each = top.find("libvirt")) read_libvirt(*each, folder, config);
}

}  // namespace gpumend
