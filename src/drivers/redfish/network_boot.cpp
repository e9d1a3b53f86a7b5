#include "drivers/redfish/network_boot.h"

#include <algorithm>

#include "base/text.h"

namespace gpumend {
namespace {

constexpr const char* enabled_field = "BootSourceOverrideEnabled";
constexpr const char* target_field = "BootSourceOverrideTarget";
constexpr const char* mode_field = "BootSourceOverrideMode";

bool boots_from_network(const Document& boot) {
  return text_at(boot, {target_field}) == "Pxe" && text_at(boot, {enabled_field}) != "Disabled";
}

}  // namespace

Document RedfishNetworkBoot::Resources::pending_boot() const {
  Document boot = map_at(system.body, {"Boot"});
  if (!pending) return boot;
  for (const auto& [field, value] : map_at(pending->body, {"Boot"})) {
    if (!value.is_null()) boot[field] = value;
  }
  return boot;
}

Result<RedfishNetworkBoot::Resources> RedfishNetworkBoot::read() {
  auto system = service_->read(system_link_, *limits_);
  if (!system) return failure(system);
  const std::string link = link_at(system->body, {"@Redfish.Settings", "SettingsObject"});
  if (link.empty()) return Resources{std::move(*system), std::nullopt};
  return service_->find(link, *limits_).map([&](std::optional<RedfishResource> pending) {
    return Resources{std::move(*system), std::move(pending)};
  });
}

// AMI's firmware refuses a change that leaves out one of the three fields. These are the names that it goes by.
bool RedfishNetworkBoot::wants_every_field(const Document& system) {
  std::string vendor = text_at(service_->body_of("/redfish/v1/", *limits_).value_or(Document()), {"Vendor"});
  vendor = lower(vendor.empty() ? text_at(system, {"Manufacturer"}) : vendor);
  return std::ranges::any_of(words("ami", "american megatrends", "asrockrack", "redfish_compatible"),
                             [&](std::string_view name) { return vendor.starts_with(name); });
}

// A field goes to the pending settings if they have it, and otherwise to the system. If one of the two refuses its
// fields, the other is tried.
Bmc::Sent RedfishNetworkBoot::write(const Resources& resources, Document fields) {
  const bool together = wants_every_field(resources.system.body);
  if (together) {
    const std::string mode = text_at(resources.pending_boot(), {mode_field});
    fields.emplace(mode_field, mode.empty() ? "UEFI" : mode);
    fields.emplace(target_field, "None");
  }
  if (!resources.pending) return service_->patch(resources.system, {{"Boot", fields}}, *limits_);

  Document for_pending;
  Document for_system;
  const Document& pending = at(resources.pending->body, {"Boot"});
  for (const auto& [field, value] : map_at(fields, {}))
    (pending.contains(together ? enabled_field : field) ? for_pending : for_system)[field] = value;
  const auto send = [&](const Document& boot, const RedfishResource& first, const RedfishResource& second) {
    Bmc::Sent sent = service_->patch(first, {{"Boot", boot}}, *limits_);
    if (sent.outcome != ActionOutcome::not_issued || sent.busy_for) return sent;
    Bmc::Sent again = service_->patch(second, {{"Boot", boot}}, *limits_);
    return again.outcome == ActionOutcome::not_issued && !again.busy_for ? sent : again;
  };
  if (for_pending.empty()) return send(for_system, resources.system, *resources.pending);
  Bmc::Sent sent = send(for_pending, *resources.pending, resources.system);
  if (sent.outcome != ActionOutcome::done || for_system.empty()) return sent;
  sent = send(for_system, resources.system, *resources.pending);
  if (sent.outcome == ActionOutcome::not_issued) sent.outcome = ActionOutcome::failed;  // half of it is written
  return sent;
}

Result<> RedfishNetworkBoot::check() {
  return service_->body_of(system_link_, *limits_).and_then([&](const Document& system) -> Result<> {
    const auto& targets = list_at(system, {"Boot", "BootSourceOverrideTarget@Redfish.AllowableValues"});
    if (targets.empty() || std::ranges::count(targets, Document("Pxe")) > 0) return {};
    return fail("the BMC {} does not offer Pxe as a boot target; enable network boot in the machine's firmware",
                service_->name());
  });
}

Bmc::Sent RedfishNetworkBoot::set() {
  const auto before = read();
  if (!before) return {ActionOutcome::not_issued, before.error().message};
  Bmc::Sent sent = write(*before, {{enabled_field, "Once"}, {target_field, "Pxe"}});
  if (sent.outcome != ActionOutcome::done) return sent;

  const auto after = read();
  if (!after) return {ActionOutcome::failed, after.error().message};
  // Some BMCs move a pending setting to the system at once.
  Document boot = after->pending_boot();
  if (!boots_from_network(boot)) boot = at(after->system.body, {"Boot"});
  const std::string enabled = boots_from_network(boot) ? text_at(boot, {enabled_field}) : "";
  if (enabled == "Once") return sent;
  // To boot from the network for ever would wipe the machine at every start.
  return {ActionOutcome::failed, fmt::format("the BMC {} {}", service_->name(),
                                             enabled == "Continuous" ? "turns a network boot for once into one for ever"
                                                                     : "did not take the network boot")};
}

Bmc::Sent RedfishNetworkBoot::clear() {
  auto resources = read();
  if (!resources) return {ActionOutcome::not_issued, resources.error().message};
  Bmc::Sent sent = write(*resources, {{enabled_field, "Disabled"}});
  resources = read();
  // The system may have taken over a pending setting, and then has to be cleared too.
  if (resources && resources->pending && boots_from_network(at(resources->system.body, {"Boot"}))) {
    sent = write({resources->system, std::nullopt}, {{enabled_field, "Disabled"}});
    resources = read();
  }
  if (!resources) return {ActionOutcome::failed, resources.error().message};
  if (!boots_from_network(at(resources->system.body, {"Boot"})) && !boots_from_network(resources->pending_boot()))
    return {ActionOutcome::done, ""};
  if (sent.outcome != ActionOutcome::done) return sent;
  return {ActionOutcome::failed, fmt::format("the BMC {} is still set to boot from the network", service_->name())};
}

}  // namespace gpumend
