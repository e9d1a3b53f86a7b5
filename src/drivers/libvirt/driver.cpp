#include "drivers/libvirt/libvirt.h"

namespace gpumend {
namespace {

class LibvirtDriver final : public Driver {
 public:
  [[nodiscard]] DriverOffer offer() const override {
    return {.section_keys = {"uri", "pool", "base", "timeout", "shutdown", "virsh"},
            .actions = {Action::reboot, Action::reprovision, Action::migrate},
            .works_through = ExecutorKind::hypervisor};
  }

  void read_section(const yaml::Value& section, ConfigContext& context, Drivers&) override {
    const auto program = section.find("virsh");
    Libvirt::Options options{context.add_program(program ? program->text() : "virsh"), section.at("uri").text()};
    if (!contains(options.uri, host_mark) || !contains(options.uri, "://"))
      section.at("uri").reject("expected a URI with {host} in it, such as \"qemu+ssh://root@{host}/system\"");
    if (const auto each = section.find("pool")) options.pool = each->text();
    if (const auto each = section.find("base")) options.base = each->text();
    if (const auto each = section.find("timeout")) options.timeout = each->positive_duration();
    if (const auto each = section.find("shutdown")) options.shutdown = each->duration();
    libvirt_ = std::make_shared<Libvirt>(std::move(options));
  }

  std::shared_ptr<const Executor> read_action(Action action, const yaml::Value& value, ConfigContext&) override {
    if (loses_data(action) && !libvirt_->has_base()) value.at("via").reject("this needs 'base' under 'libvirt'");
    return libvirt_;
  }

  [[nodiscard]] HostCheck doctor_check_of(const HostToCheck& host) const override {
    if (host.guests.empty() && !host.spare) return {};
    return [libvirt = libvirt_, host] { return libvirt->doctor_check(host.access.host, host.guests); };
  }

 private:
  std::shared_ptr<const Libvirt> libvirt_;
};

}  // namespace

std::unique_ptr<Driver> make_libvirt_driver() { return std::make_unique<LibvirtDriver>(); }

}  // namespace gpumend
