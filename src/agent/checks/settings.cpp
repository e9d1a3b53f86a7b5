#include "agent/checks/settings.h"

#include <algorithm>

#include "agent/checks/checks.h"
#include "codec/yaml/document.h"
#include "platform/file.h"

namespace gpumend {
namespace {

constexpr Duration script_timeout = 5min;
constexpr Duration fastest = 100ms;
constexpr std::size_t max_checks = 200;
constexpr std::size_t max_evidence_commands = 16;

std::vector<std::string> read_units(const yaml::Value& list) {
  for (const yaml::Value& item : list.items()) {
    if (!is_unit_name(item.text())) item.reject(fmt::format("'{}' is not a unit's name", printable(item.text(), 60)));
  }
  return list.texts();
}

void read_script(const yaml::Value& value, const Catalog& catalog, CheckSettings& check) {
  value.allow({"run", "mode", "every", "timeout", "signature"});
  check = {.name = check.name, .timeout = script_timeout, .run = value.at("run").command()};
  // A site's periodic script only observes by default, because a bad one could take a whole fleet out.
  if (value.find("every")) check.mode = CheckMode::observe;
  if (const auto each = value.find("signature")) {
    const Signature* signature = each->require(catalog.require(each->text()));
    if (signature->verdict < Verdict::degraded) each->reject("that signature is no fault of a node");
    check.signature = signature->name;
  }
}

void read_built_in(const yaml::Value& value, CheckSettings& check) {
  if (check.name == "filesystems") {
    value.allow({"mode", "every", "timeout", "ignore", "paths"});
  } else if (check.name == "services") {
    value.allow({"mode", "every", "timeout", "units"});
  } else if (check.name == "nvme" || check.name == "ports") {
    value.allow({"mode", "every", "timeout", "ignore"});
  } else {
    value.allow({"mode", "every", "timeout"});
  }
  if (const auto each = value.find("ignore")) check.ignore = each->texts();
  if (const auto paths = value.find("paths")) {
    for (const yaml::Value& item : paths->items()) {
      if (!item.text().starts_with('/')) item.reject("expected a mount point, such as /raid");
      check.needed.push_back(item.text());
    }
  }
  if (const auto units = value.find("units")) check.needed = read_units(*units);
}

void read_check(const std::string& name, const yaml::Value& value, const Catalog& catalog, HealthSettings& settings) {
  if (name == "kernel-log") value.reject("the kernel log is always read; 'gpumend mute' silences a signature");
  if (name.empty() || name != printable(name, 60)) value.reject("a check's name is a line of at most 60 characters");
  if (settings.thresholds.tests.contains(name) && !value.find("run"))
    value.reject("that is a test; leave it out of 'suites'");
  auto check = std::ranges::find(settings.checks, name, &CheckSettings::name);
  if (check == settings.checks.end() && !value.find("run")) {
    std::vector<std::string_view> names;
    for (const BuiltInCheck& each : built_in_checks()) names.push_back(each.name);
    value.allow({"run", "mode", "every", "timeout", "signature", "ignore", "paths", "units"});
    value.reject(fmt::format("it needs 'run', unless it is built in; {}", suggestion(name, names)));
  }
  if (check == settings.checks.end()) check = settings.checks.insert(check, {.name = name});
  if (value.find("run")) {
    read_script(value, catalog, *check);
  } else {
    read_built_in(value, *check);
  }
  if (const auto each = value.find("mode")) check->mode = each->choice<CheckMode>();
  if (const auto each = value.find("timeout")) check->timeout = each->positive_duration();
  if (const auto each = value.find("every")) {
    check->every = each->duration();
    if (check->every < fastest) each->reject("must be at least 100ms");
  }
}

RepairSettings read_repairs(const yaml::Value& value) {
  value.allow({"reboot", "gpu-reset", "restart-service"});
  const auto allowed = [](const yaml::Value& each) { return each.is_mapping() || each.boolean(); };
  RepairSettings repairs;
  if (const auto each = value.find("reboot"); each && allowed(*each)) {
    if (each->is_mapping()) each->allow({"run"});
    repairs.reboot = each->is_mapping() ? each->at("run").command() : std::vector<std::string>();
  }
  if (const auto each = value.find("gpu-reset"); each && allowed(*each)) {
    RepairSettings::GpuReset& reset = repairs.gpu_reset.emplace(RepairSettings::GpuReset{});
    if (each->is_mapping()) {
      each->allow({"stop", "wait"});
      if (const auto stop = each->find("stop")) reset.stop = read_units(*stop);
      if (const auto wait = each->find("wait")) reset.wait = wait->duration();
    }
  }
  if (const auto each = value.find("restart-service")) {
    each->allow({"units"});
    repairs.services = read_units(each->at("units"));
  }
  return repairs;
}

void read_evidence(const yaml::Value& all, HealthSettings& settings) {
  if (all.entries().size() > max_evidence_commands)
    all.reject(fmt::format("there can be at most {}", max_evidence_commands));
  for (const auto& [name, value] : all.entries()) {
    if (!is_unit_name(name) || name == "kernel-log" || name == "bmc-log")
      value.reject("give it a plain name of its own");
    settings.evidence[name] = value.command();
  }
}

void read_top(const yaml::Value& top, const Catalog& catalog, HealthSettings& settings) {
  top.allow({"profile", "startup", "nccl_ib_timeout", "probe", "driver_root", "storage", "checks", "limits",
             "conditions", "tests", "suites", "repairs", "evidence"});
  if (const auto each = top.find("profile"))
    settings.profile = each->require(load_profile(catalog, each->text(), settings.folder));
  if (const auto each = top.find("startup")) settings.startup = each->duration();
  if (const auto each = top.find("nccl_ib_timeout")) {
    if (each->number() == 0 || each->number() > 31) each->reject("must be from 1 to 31, as NCCL_IB_TIMEOUT is");
    settings.nccl_ib_timeout = static_cast<unsigned>(each->number());
  }
  if (const auto each = top.find("probe")) settings.probe = each->text() == "none" ? "" : each->text();
  if (const auto each = top.find("driver_root")) {
    if (!each->text().starts_with('/')) each->reject("expected a folder's whole path, such as /run/nvidia/driver");
    settings.driver_root = each->text();
  }
  if (const auto each = top.find("storage")) settings.storage = each->texts();
  if (const auto each = top.find("repairs")) settings.repairs = read_repairs(*each);
  if (const auto each = top.find("evidence")) read_evidence(*each, settings);
  read_thresholds(top, catalog, ThresholdsSource::site, settings.thresholds);
  if (const auto checks = top.find("checks")) {
    for (const auto& [name, value] : checks->entries()) read_check(name, value, catalog, settings);
  }
  if (settings.checks.size() + settings.thresholds.tests.size() > max_checks)
    top.reject(fmt::format("there can be at most {} checks and tests", max_checks));
  std::erase_if(settings.checks, [](const CheckSettings& each) { return each.mode == CheckMode::off; });
}

}  // namespace

Result<HealthSettings> parse_health_settings(const TextFile& file, const std::filesystem::path& folder,
                                             const Catalog& catalog) {
  HealthSettings settings{.folder = folder, .thresholds = catalog.thresholds()};
  for (const BuiltInCheck& each : built_in_checks())
    settings.checks.push_back({.name = std::string(each.name), .every = each.every});
  const auto read = yaml::read(
      file, [&](const yaml::Value& top) { read_top(top, catalog, settings); }, yaml::OnlyComments::mean_defaults);
  if (!read) return failure(read);
  return settings;
}

Result<HealthSettings> load_health_settings(const std::filesystem::path& path, const Catalog& catalog) {
  if (path.empty()) return parse_health_settings({}, {}, catalog);
  return read_file(path).and_then([&](std::string text) {
    return parse_health_settings({path.string(), std::move(text)}, std::filesystem::absolute(path).parent_path(),
                                 catalog);
  });
}

Result<Profile> load_profile(const Catalog& catalog, const std::string& name, const std::filesystem::path& folder) {
  auto built_in = find_profile(name, catalog.profiles());
  std::error_code error;
  if (built_in || (name.find_first_of("/.") == std::string::npos && !std::filesystem::exists(folder / name, error)))
    return built_in;
  return read_file(folder / name).and_then([&](std::string text) {
    return parse_profile({name, std::move(text)}, catalog.profiles());
  });
}

}  // namespace gpumend
