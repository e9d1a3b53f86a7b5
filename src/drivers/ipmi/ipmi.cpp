#include "drivers/ipmi/ipmi.h"

#include "base/text.h"
#include "platform/process.h"

namespace gpumend {
namespace {

class Ipmi final : public Bmc {
 public:
  Ipmi(const IpmiOptions& options, std::string_view address, const std::string& password)
      : name_(address), efi_(options.efi) {
    std::string_view host = address;
    std::string_view port;
    // An IPv6 address has a port only after brackets.
    if (const auto colon = address.rfind(':'); contains(address, "]:") || std::ranges::count(address, ':') == 1) {
      host = address.substr(0, colon);
      port = address.substr(colon + 1);
    }
    if (consume(host, "[") && host.ends_with(']')) host.remove_suffix(1);
    base_ = {.arguments = {options.ipmitool, "-I", "lanplus", "-H", std::string(host), "-U", options.user, "-E"},
             .timeout = options.timeout,
             .environment = {"IPMITOOL_PASSWORD*", "IPMI_PASSWORD=" + password}};
    if (!port.empty()) base_.arguments.insert(base_.arguments.end(), {"-p", std::string(port)});
    if (options.cipher) base_.arguments.insert(base_.arguments.end(), {"-C", std::to_string(*options.cipher)});
  }

  Result<PowerState> power(const std::stop_token& stop) override {
    return ask({"chassis", "power", "status"}, stop).and_then([&](const std::string& text) -> Result<PowerState> {
      if (trim(text) == "Chassis Power is on") return PowerState::on;
      if (trim(text) == "Chassis Power is off") return PowerState::off;
      return fail("the BMC {} gave no power state, but '{}'", name_, printable(trim(text), 80));
    });
  }

  Result<std::set<PowerCommand>> commands(const std::stop_token&) override {
    return std::set{PowerCommand::on, PowerCommand::off, PowerCommand::shut_down, PowerCommand::cycle};
  }

  Sent send(PowerCommand command) override {
    Invocation run =
        call({"chassis", "power", command == PowerCommand::shut_down ? "soft" : std::string(name_of(command))});
    run.supervised = run.may_outlive_us = true;
    const auto done = run_process(run);
    if (!done) return {ActionOutcome::not_issued, done.error().message};
    if (done->succeeded()) return {ActionOutcome::done, ""};
    const bool refused =
        contains(done->errors, "Unable to establish") || contains(done->errors, "Insufficient privilege");
    return {refused ? ActionOutcome::not_issued : ActionOutcome::failed,
            fmt::format("the BMC {}: ipmitool {}", name_, done->describe())};
  }

  // ipmitool exits with 0 even when the BMC refuses this.
  Result<> boot_from_network(bool once, const std::stop_token& stop) override {
    std::vector<std::string> order{"chassis", "bootdev", once ? "pxe" : "none"};
    if (efi_) order.emplace_back("options=efiboot");
    return ask(order, stop).and_then([&](const std::string& text) {
      return contains(text, "Set Boot Device to") ? Result<>() : fail("the BMC {} did not take the boot device", name_);
    });
  }

  Result<> locate(bool on, const std::stop_token& stop) override {
    return ask({"chassis", "identify", on ? "force" : "0"}, stop).map(discard);
  }

  Result<std::string> event_log(const std::stop_token& stop) override {
    return ask({"sel", "list", "last", "500"}, stop);
  }

 private:
  [[nodiscard]] Invocation call(const std::vector<std::string>& words) const {
    Invocation run = base_;
    run.arguments.insert(run.arguments.end(), words.begin(), words.end());
    return run;
  }

  [[nodiscard]] Result<std::string> ask(const std::vector<std::string>& words, const std::stop_token& stop) const {
    return output_of(call(words), stop).map_error([&](const Error& error) {
      return Error{fmt::format("the BMC {}: {}", name_, error.message)};
    });
  }

  std::string name_;
  bool efi_;
  Invocation base_;
};

}  // namespace

BmcConnector ipmi_connector(IpmiOptions options) {
  return [options = std::move(options)](const HostAccess& host, const std::stop_token&) {
    return options.password.read().map([&](const std::string& password) -> std::unique_ptr<Bmc> {
      return std::make_unique<Ipmi>(options, host.bmc, password);
    });
  };
}

}  // namespace gpumend
