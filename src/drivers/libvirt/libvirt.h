#pragma once

#include "drivers/driver.h"

namespace gpumend {

// `reboot`, `reprovision` and `migrate` for virtual machines, through virsh. A domain has its node's name.
class Libvirt final : public Executor {
 public:
  struct Options {
    std::string virsh = "virsh";
    std::string uri;  // with {host} for the hypervisor
    std::string pool = "default";
    std::string base;         // the volume of that pool on which fresh disks are laid
    Duration timeout = 2min;  // of each call
    Duration shutdown = 2min;
  };
  explicit Libvirt(Options options) : options_(std::move(options)) {}

  [[nodiscard]] event::Acted perform(const effect::Act& act, Duration time_left, const LastCheck& last_check,
                                     const std::stop_token& stop) const override;
  [[nodiscard]] Result<bool> power_on(const effect::Act& act, const std::stop_token& stop) const override;
  [[nodiscard]] Result<> undo(const effect::Act& act, const std::stop_token& stop) const override;

  [[nodiscard]] Result<std::string> doctor_check(const NodeName& host, const std::vector<NodeName>& guests) const;
  [[nodiscard]] bool has_base() const { return !options_.base.empty(); }

 private:
  Options options_;
};

[[nodiscard]] std::unique_ptr<Driver> make_libvirt_driver();

}  // namespace gpumend
