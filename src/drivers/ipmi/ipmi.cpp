#include "drivers/ipmi/ipmi.h"

#include <algorithm>

#include "base/text.h"
#include "platform/process.h"

namespace gpumend {
namespace {

// ipmitool's words for the answers with which a BMC turns a request away for now.
bool names_busy_bmc(std::string_view errors) {
  return std::ranges::any_of(
      words("Node busy", "Out of space", "BMC initialization in progress", "insufficient resources for session"),
      [&](std::string_view answer) { return contains(errors, answer); });
}

// What ipmitool printed about the write, if that shows whether the BMC ran it. Its other complaints, such as one about
// closing the session, prove nothing. `write_failed` starts the line that gives the BMC's answer to the write itself.
std::string_view errors_of_write(std::string_view errors, std::string_view write_failed) {
  if (contains(errors, "Unable to establish")) return errors;
  for (const std::string_view line : split(errors, '\n')) {
    if (line.starts_with(write_failed)) return line;
  }
  return "";
}

struct BootFlags {
  bool from_network = false;
  bool for_ever = false;
};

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
             .environment = {"IPMITOOL_PASSWORD*", "IPMI_PASSWORD=" + password}};
    if (!port.empty()) base_.arguments.insert(base_.arguments.end(), {"-p", std::string(port)});
    if (options.cipher) base_.arguments.insert(base_.arguments.end(), {"-C", std::to_string(*options.cipher)});
  }

  Result<PowerState> power(const CallLimits& limits) override {
    return ask({"chassis", "power", "status"}, limits).and_then([&](const std::string& text) -> Result<PowerState> {
      if (trim(text) == "Chassis Power is on") return PowerState::on;
      if (trim(text) == "Chassis Power is off") return PowerState::off;
      return fail("the BMC {} gave no power state, but '{}'", name_, printable(trim(text), 80));
    });
  }

  Result<std::set<PowerCommand>> commands(const CallLimits&) override {
    return std::set{PowerCommand::on, PowerCommand::off, PowerCommand::shut_down, PowerCommand::cycle};
  }

  Sent send(PowerCommand command, const CallLimits& limits) override {
    if (const auto allowed = limits.allow_write(); !allowed)
      return {ActionOutcome::not_issued, allowed.error().message};
    const std::string word(command == PowerCommand::shut_down ? "soft" : name_of(command));
    Invocation run = call({"chassis", "power", word}, limits);
    run.supervised = run.may_outlive_us = true;
    const auto done = run_process(run);
    if (done && done->succeeded()) return {ActionOutcome::done, ""};
    return judge_failure(done, "Set Chassis Power Control");
  }

  Result<> check_network_boot(const CallLimits& limits) override {
    return boot_flags(limits).map(discard).map_error([](const Error& error) {
      return Error{error.message +
                   ". The boot flags must be readable, so give the user the Operator privilege, or "
                   "reprovision in another way"};
    });
  }

  Sent set_network_boot(const CallLimits& limits) override {
    Sent sent = set_boot_device("pxe", limits);
    if (sent.outcome != ActionOutcome::done) return sent;
    const auto flags = boot_flags(limits);
    if (!flags) return {ActionOutcome::failed, flags.error().message};
    if (flags->from_network && !flags->for_ever) return sent;
    return {ActionOutcome::failed, fmt::format("the BMC {} {}", name_,
                                               flags->from_network ? "turns a network boot for once into one for ever"
                                                                   : "did not take the network boot")};
  }

  Sent clear_network_boot(const CallLimits& limits) override {
    Sent sent = set_boot_device("none", limits);
    const auto flags = boot_flags(limits);
    if (flags && !flags->from_network) return {ActionOutcome::done, ""};
    if (sent.outcome != ActionOutcome::done) return sent;
    return {ActionOutcome::failed,
            flags ? fmt::format("the BMC {} is still set to boot from the network", name_) : flags.error().message};
  }

  Result<> locate(bool on, const CallLimits& limits) override {
    return ask({"chassis", "identify", on ? "force" : "0"}, limits).map(discard);
  }

  Result<std::string> event_log(const CallLimits& limits) override {
    return ask({"sel", "list", "last", "500"}, limits);
  }

 private:
  [[nodiscard]] Invocation call(const std::vector<std::string>& words, const CallLimits& limits) const {
    Invocation run = base_;
    run.arguments.insert(run.arguments.end(), words.begin(), words.end());
    run.timeout = limits.request_timeout();
    return run;
  }

  // For a command that does no harm if it runs twice. So the BMC's answer "Timeout" is retried too, although it leaves
  // open whether the command ran.
  [[nodiscard]] Result<std::string> ask(const std::vector<std::string>& words, const CallLimits& limits) const {
    for (;;) {
      if (limits.request_timeout() == Duration{}) return fail("the BMC {} is too slow", name_);
      auto done = run_process(call(words, limits), limits.stop);
      if (!done) return fail("the BMC {}: {}", name_, done.error().message);
      if (done->succeeded()) return std::move(done->output);
      const bool may_pass = names_busy_bmc(done->errors) || contains(done->errors, "failed: Timeout");
      if (!may_pass || !limits.wait_to_retry()) return fail("the BMC {}: ipmitool {}", name_, done->describe());
    }
  }

  [[nodiscard]] Sent judge_failure(const Result<Completion>& done, std::string_view write_failed) const {
    if (!done) return {ActionOutcome::not_issued, done.error().message};
    const std::string detail = fmt::format("the BMC {}: ipmitool {}", name_, done->describe());
    const std::string_view errors = errors_of_write(done->errors, write_failed);
    if (names_busy_bmc(errors)) return {ActionOutcome::not_issued, detail, Duration{}};
    const bool refused = contains(errors, "Unable to establish") || contains(errors, "Insufficient privilege");
    return {refused ? ActionOutcome::not_issued : ActionOutcome::failed, detail};
  }

  // ipmitool exits with 0 even when the BMC refuses this.
  [[nodiscard]] Sent set_boot_device(const char* device, const CallLimits& limits) const {
    if (const auto allowed = limits.allow_write(); !allowed)
      return {ActionOutcome::not_issued, allowed.error().message};
    std::vector<std::string> order{"chassis", "bootdev", device};
    if (efi_) order.emplace_back("options=efiboot");
    const auto done = run_process(call(order, limits));
    if (done && contains(done->output, "Set Boot Device to")) return {ActionOutcome::done, ""};
    return judge_failure(done, "Set Chassis Boot Parameter 5");
  }

  // The flags' "valid" bit is not judged, since not every BMC reads it back.
  [[nodiscard]] Result<BootFlags> boot_flags(const CallLimits& limits) const {
    return ask({"chassis", "bootparam", "get", "5"}, limits)
        .and_then([&](const std::string& text) -> Result<BootFlags> {
          if (!contains(text, "Boot Device Selector")) return fail("the BMC {} gave no boot flags", name_);
          return BootFlags{contains(text, "Force PXE"), contains(text, "apply to all future boots")};
        });
  }

  std::string name_;
  bool efi_;
  Invocation base_;
};

}  // namespace

BmcConnector ipmi_connector(IpmiOptions options) {
  return [options = std::move(options)](const HostAccess& host, const CallLimits&) {
    return options.password.read().map([&](const std::string& password) -> std::unique_ptr<Bmc> {
      return std::make_unique<Ipmi>(options, host.bmc, password);
    });
  };
}

}  // namespace gpumend
