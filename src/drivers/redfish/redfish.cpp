#include "drivers/redfish/redfish.h"

#include "base/text.h"
#include "drivers/redfish/event_log.h"
#include "drivers/redfish/network_boot.h"
#include "drivers/redfish/service.h"

namespace gpumend {
namespace {

// The first of each that a BMC allows is used.
constexpr std::array<std::pair<std::string_view, PowerCommand>, 6> reset_types{
    {{"On", PowerCommand::on},
     {"ForceOn", PowerCommand::on},
     {"ForceOff", PowerCommand::off},
     {"GracefulShutdown", PowerCommand::shut_down},
     {"GracefulRestart", PowerCommand::restart},
     {"PowerCycle", PowerCommand::cycle}}};

class Redfish final : public Bmc {
 public:
  explicit Redfish(RedfishService service) : service_(std::move(service)) {}

  // A GPU baseboard is a system of its own, and resetting that would leave the host running without its GPUs.
  Result<> find_system(const std::string& wanted, const CallLimits& limits) {
    auto all = service_.members("/redfish/v1/Systems", limits);
    if (!all) return failure(all);
    systems_ = std::move(*all);
    std::vector<std::string> ids;
    std::vector<std::string> hosts;
    for (const std::string& link : systems_) {
      const std::string& id = ids.emplace_back(id_of(link));
      if (wanted.empty() ? id.starts_with("HGX_") : id != wanted) continue;
      const auto system = service_.body_of(link, limits);
      if (!system) return failure(system);
      if (!wanted.empty() || systems_.size() == 1 || at(*system, {"Bios"}).is_object()) hosts.push_back(link);
    }
    if (hosts.size() != 1) {
      return fail("the BMC {} has the systems [{}], and {}; set redfish.system", service_.name(),
                  printable(join(ids, ", "), 200),
                  wanted.empty() ? "it is not clear which is the host" : "none is " + wanted);
    }
    path_ = hosts.front();
    return {};
  }

  Result<PowerState> power(const CallLimits& limits) override {
    return service_.body_of(path_, limits).and_then([&](const Document& system) -> Result<PowerState> {
      const std::string state = text_at(system, {"PowerState"});
      if (state == "On" || state == "Paused") return PowerState::on;
      if (state == "Off") return PowerState::off;
      if (state == "PoweringOn" || state == "PoweringOff") return PowerState::changing;
      return fail("the BMC {} gave no power state, but '{}'", service_.name(), printable(state, 60));
    });
  }

  Result<std::set<PowerCommand>> commands(const CallLimits& limits) override {
    const auto system = service_.body_of(path_, limits);
    if (!system) return failure(system);
    const Document& reset = at(*system, {"Actions", "#ComputerSystem.Reset"});
    target_ = text_at(reset, {"target"});
    if (target_.empty()) return fail("the BMC {} has no reset action for {}", service_.name(), printable(path_, 100));
    Document::array_t allowed = list_at(reset, {"ResetType@Redfish.AllowableValues"});
    if (const std::string link = text_at(reset, {"@Redfish.ActionInfo"}); allowed.empty() && !link.empty()) {
      const auto info = service_.body_of(link, limits);
      if (!info) return failure(info);
      for (const Document& parameter : list_at(*info, {"Parameters"})) {
        if (text_at(parameter, {"Name"}) == "ResetType") allowed = list_at(parameter, {"AllowableValues"});
      }
    }
    if (allowed.empty()) allowed = {"On", "ForceOff"};  // it need not say, and then only these are safe to assume
    std::set<PowerCommand> offered;
    for (const auto& [word, command] : reset_types) {
      if (std::ranges::count(allowed, Document(word)) > 0 && offered.insert(command).second) words_[command] = word;
    }
    return offered;
  }

  Sent send(PowerCommand command, const CallLimits& limits) override {
    if (const auto known = words_.empty() ? commands(limits) : std::set<PowerCommand>(); !known)
      return {ActionOutcome::not_issued, known.error().message};
    return service_.post(target_, {{"ResetType", words_[command]}}, words_[command], limits);
  }

  Result<> check_network_boot(const CallLimits& limits) override {
    return RedfishNetworkBoot(service_, path_, limits).check();
  }
  Sent set_network_boot(const CallLimits& limits) override { return RedfishNetworkBoot(service_, path_, limits).set(); }
  Sent clear_network_boot(const CallLimits& limits) override {
    return RedfishNetworkBoot(service_, path_, limits).clear();
  }

  Result<> locate(bool on, const CallLimits& limits) override {
    const auto system = service_.body_of(path_, limits);
    if (!system) return failure(system);
    std::vector<std::string> places{path_};
    for (const Document& chassis : list_at(*system, {"Links", "Chassis"})) places.push_back(link_at(chassis, {}));
    Result<> done = fail("the BMC {} has no locator", service_.name());
    for (const std::string& place : std::span(places).first(std::min<std::size_t>(places.size(), 2))) {
      const auto resource = service_.read(place, limits);
      if (!resource) continue;
      if (at(resource->body, {"LocationIndicatorActive"}).is_boolean())
        done = service_.patch(*resource, {{"LocationIndicatorActive", on}}, limits).result();
      // Each of the two ways to be on is the only one for some BMCs.
      for (const char* word : {on ? "Blinking" : "Off", on ? "Lit" : "Off"}) {
        if (!done && at(resource->body, {"IndicatorLED"}).is_string())
          done = service_.patch(*resource, {{"IndicatorLED", word}}, limits).result();
      }
      if (done) break;
    }
    return done;
  }

  Result<std::string> event_log(const CallLimits& limits) override {
    return read_redfish_logs(service_, systems_, limits);
  }

 private:
  RedfishService service_;
  std::vector<std::string> systems_;
  std::string path_;    // of the host's system
  std::string target_;  // of its reset action
  std::map<PowerCommand, std::string> words_;
};

}  // namespace

BmcConnector redfish_connector(RedfishOptions options) {
  return
      [options = std::move(options)](const HostAccess& host, const CallLimits& limits) -> Result<std::unique_ptr<Bmc>> {
        const auto password = options.password.read();
        if (!password) return failure(password);
        HttpRoute route = options.tls;
        if (!host.pin.empty()) route.pin = host.pin;
        const bool bare_ipv6 = std::ranges::count(host.bmc, ':') > 1 && !host.bmc.starts_with('[');
        const std::string origin = "https://" + (bare_ipv6 ? "[" + host.bmc + "]" : host.bmc);
        auto client = CurlClient::create(origin, limits.timeout, std::move(route));
        if (!client) return failure(client);
        auto bmc = std::make_unique<Redfish>(
            RedfishService(std::move(*client), host.bmc, origin, "Basic " + to_base64(options.user + ":" + *password)));
        if (const auto found = bmc->find_system(options.system, limits); !found) return failure(found);
        return bmc;
      };
}

}  // namespace gpumend
