// Each action prepares all that it can while the machine still runs. So whenever it is cut short, starting the domain
// is all that is left to do, and that never starts it on the old disk or on two hosts.

#include "drivers/libvirt/libvirt.h"

#include <pugixml.hpp>
#include <sstream>

#include "base/text.h"
#include "platform/clock.h"
#include "platform/file.h"
#include "platform/process.h"
#include "platform/secret.h"

namespace gpumend {
namespace {

constexpr Duration between_domain_checks = 500ms;

enum class DomainState : std::uint8_t { absent, off, running };

pugi::xml_attribute attribute_of(pugi::xml_node node, const char* name) {
  return !node.attribute(name).empty() ? node.attribute(name) : node.append_attribute(name);
}

// The disk that the domain boots from.
pugi::xml_node system_disk(const pugi::xml_document& domain) {
  const auto order = [](pugi::xml_node disk) { return disk.child("boot").attribute("order").as_uint(~0U); };
  pugi::xml_node first;
  for (const pugi::xml_node disk : domain.first_element_by_path("domain/devices").children("disk")) {
    if (disk.attribute("device").value() == std::string_view("disk") && (first.empty() || order(disk) < order(first)))
      first = disk;
  }
  return first;
}

std::string file_of(pugi::xml_node disk) { return disk.child("source").attribute("file").value(); }

class Hypervisor {
 public:
  Hypervisor(const Libvirt::Options& options, const NodeName& host, const NodeName& node)
      : options_(&options), host_(host.str()), domain_(node.str()), uri_(options.uri) {
    while (contains(uri_, host_mark)) uri_ = with_host(uri_, host_);
  }

  [[nodiscard]] Result<std::string> virsh(std::vector<std::string> words, const std::stop_token& stop = {}) const {
    words.insert(words.begin(), {options_->virsh, "--quiet", "--connect", uri_});
    return output_of({.arguments = std::move(words),
                      .timeout = options_->timeout,
                      .environment = {"LC_ALL=C"},
                      .supervised = true},
                     stop)
        .map_error([&](const Error& error) { return Error{fmt::format("on {}, {}", host_, error.message)}; });
  }

  [[nodiscard]] Result<> order(const char* verb, std::initializer_list<const char*> options = {}) const {
    std::vector<std::string> words{verb, "--domain", domain_};
    words.insert(words.end(), options.begin(), options.end());
    return virsh(std::move(words)).map(discard);
  }

  // A plain start would resume a saved domain, in its old boot and on its old disk.
  [[nodiscard]] Result<> boot() const { return order("start", {"--force-boot"}); }

  // Without these options, libvirt refuses a domain that has snapshots, checkpoints or a saved state. Its disks stay,
  // with the snapshots that are in them.
  [[nodiscard]] Result<> undefine() const {
    return order("undefine", {"--keep-nvram", "--snapshots-metadata", "--checkpoints-metadata", "--managed-save"});
  }

  [[nodiscard]] Result<DomainState> state(const std::stop_token& stop = {}) const {
    const auto all = virsh({"list", "--all", "--name"}, stop);
    if (!all) return failure(all);
    if (std::ranges::count(split(*all, '\n'), domain_) == 0) return DomainState::absent;
    return virsh({"domstate", "--domain", domain_}, stop).map([](const std::string& text) {
      return trim(text) == "shut off" ? DomainState::off : DomainState::running;
    });
  }

  // Returns the domain's `dominfo`. It refuses a transient domain, which would vanish when it is stopped.
  [[nodiscard]] Result<std::string> check(const std::stop_token& stop) const {
    return virsh({"dominfo", "--domain", domain_}, stop).and_then([&](const std::string& info) -> Result<std::string> {
      if (value_in(info, "Persistent") == "yes") return info;
      return fail("on {}, {} is not a persistent domain", host_, domain_);
    });
  }

  [[nodiscard]] Result<> halt() const {
    Result<> destroyed = order("destroy");
    return destroyed || state().value_or(DomainState::running) == DomainState::off ? Result<>() : destroyed;
  }

  // Returns whether it was off.
  [[nodiscard]] Result<bool> start() const {
    const auto now = state();
    if (!now) return failure(now);
    if (*now == DomainState::running) return false;
    return boot().map([] { return true; });
  }

  // The base image's format and size.
  [[nodiscard]] Result<std::pair<std::string, std::uint64_t>> base(const std::stop_token& stop) const {
    const auto text = virsh({"vol-dumpxml", "--pool", options_->pool, "--vol", options_->base}, stop);
    if (!text) return failure(text);
    pugi::xml_document volume;
    volume.load_string(text->c_str());
    const std::string format = volume.first_element_by_path("volume/target/format").attribute("type").value();
    const std::uint64_t size = volume.first_element_by_path("volume/capacity").text().as_ullong();
    if (size == 0) return fail("on {}, the volume {} has no size", host_, options_->base);
    return std::pair(format.empty() ? "raw" : format, size);
  }

  // Defines the domain here as `source` has it, but with a fresh system disk. Returns the path of the old one.
  [[nodiscard]] Result<std::string> rebuild(const Hypervisor& source, std::uint64_t repair,
                                            const std::stop_token& stop) const {
    pugi::xml_document xml;
    if (const auto read = source.read(xml, false, stop); !read) return failure(read);
    pugi::xml_node disk = system_disk(xml);
    if (!disk) return fail("on {}, {} has no disk", source.host_, domain_);
    std::string old = file_of(disk);
    const std::string sizes =
        source
            .virsh({"domblkinfo", "--domain", domain_, "--device", disk.child("target").attribute("dev").value()}, stop)
            .value_or("");
    const auto path = lay_disk(repair, to_number<std::uint64_t>(value_in(sizes, "Capacity")).value_or(0), stop);
    if (!path) return failure(path);

    attribute_of(disk, "type") = "file";
    attribute_of(!disk.child("driver").empty() ? disk.child("driver") : disk.append_child("driver"), "type") = "qcow2";
    disk.remove_child("backingStore");
    disk.remove_child("source");
    disk.append_child("source").append_attribute("file") = path->c_str();
    if (const auto defined = define(xml); !defined) {
      drop_disk(*path);
      return failure(defined);
    }
    return old;
  }

  // Takes back what `rebuild` did for this repair, unless the domain has run from it or been stopped for it.
  [[nodiscard]] Result<> unbuild(const Hypervisor& source, std::uint64_t repair) const {
    const bool on_spare = &source != this;
    const auto now = state();
    if (!now) return failure(now);
    if (*now != (on_spare ? DomainState::off : DomainState::running)) return {};
    pugi::xml_document defined;
    if (auto dumped = read(defined, false, {}); !dumped) return dumped;
    const std::filesystem::path fresh = file_of(system_disk(defined));
    if (fresh.filename() != disk_name(repair)) return {};
    if (on_spare) return pass_autostart_to(source).and_then([&] { return undefine(); }).map([&] { drop_disk(fresh); });
    pugi::xml_document live;
    if (auto dumped = read(live, true, {}); !dumped || file_of(system_disk(live)) == fresh) return dumped;
    const pugi::xml_node disk = system_disk(defined);
    disk.parent().insert_copy_after(system_disk(live), disk);
    disk.parent().remove_child(disk);
    return define(defined).map([&] { drop_disk(fresh); });
  }

  // If the domain starts with this host, it starts with `other` instead. This may be repeated after a crash.
  [[nodiscard]] Result<> pass_autostart_to(const Hypervisor& other) const {
    return check({}).and_then([&](const std::string& info) {
      if (value_in(info, "Autostart") != "enable") return Result<>();
      return other.order("autostart").and_then([&] { return order("autostart", {"--disable"}); });
    });
  }

  // Only a disk that gpumend made is deleted. Any other may be a base image, or be shared.
  void drop_disk(const std::filesystem::path& path) const {
    if (matches_glob(domain_ + ".gpumend-*.qcow2", path.filename().string()))
      std::ignore = virsh({"vol-delete", "--pool", options_->pool, "--vol", path.filename()});
  }

 private:
  [[nodiscard]] std::string disk_name(std::uint64_t repair) const {
    return fmt::format("{}.gpumend-{}.qcow2", domain_, repair);
  }

  [[nodiscard]] Result<> read(pugi::xml_document& xml, bool live, const std::stop_token& stop) const {
    return virsh({"dumpxml", "--domain", domain_, live ? "--migratable" : "--inactive", "--security-info"}, stop)
        .map([&](const std::string& text) { xml.load_string(text.c_str()); });
  }

  [[nodiscard]] Result<std::string> lay_disk(std::uint64_t repair, std::uint64_t size,
                                             const std::stop_token& stop) const {
    const std::string name = disk_name(repair);
    return base(stop)
        .and_then([&](const auto& image) {
          return virsh({"vol-create-as", "--pool", options_->pool, "--name", name, "--capacity",
                        std::to_string(std::max(size, image.second)), "--format", "qcow2", "--backing-vol",
                        options_->base, "--backing-vol-format", image.first},
                       stop);
        })
        .and_then(
            [&](const std::string&) { return virsh({"vol-path", "--pool", options_->pool, "--vol", name}, stop); })
        .map([](const std::string& path) { return std::string(trim(path)); });
  }

  [[nodiscard]] Result<> define(const pugi::xml_document& xml) const {
    std::ostringstream text;
    xml.save(text);
    std::error_code error;
    const auto file = std::filesystem::temp_directory_path(error) / ("gpumend-" + new_secret().value_or("") + ".xml");
    Result<> defined = replace_file(file, text.str(), Durability::survives_the_process).and_then([&] {
      return virsh({"define", "--file", file}).map(discard);
    });
    std::filesystem::remove(file, error);
    return defined;
  }

  const Libvirt::Options* options_;
  std::string host_;
  std::string domain_;
  std::string uri_;
};

// `virsh reboot` succeeds whether or not the guest obeys, and keeps QEMU and its hold on the GPUs.
Ending reboot(const Hypervisor& host, Duration patience, const std::stop_token& stop) {
  if (host.state().value_or(DomainState::running) == DomainState::running && host.order("shutdown")) {
    for (const Instant end = steady_clock() + patience;
         steady_clock() < end && sleep_for(between_domain_checks, stop);) {
      if (host.state(stop).value_or(DomainState::running) == DomainState::off) break;
    }
  }
  if (stop.stop_requested()) return Result<>(fail("the controller stopped"));
  return host.halt().and_then([&] { return host.boot(); });
}

// If the guest could not be stopped and its definition has been restored, nothing has been disturbed.
Ending halt_for(const Hypervisor& host, const Hypervisor& rebuilt, std::uint64_t repair) {
  Result<> halted = host.halt();
  const bool runs = !halted && host.state().value_or(DomainState::off) == DomainState::running;
  if (runs && rebuilt.unbuild(host, repair)) return failure(halted);
  return Ending(tl::in_place, std::move(halted));
}

Ending reprovision(const Hypervisor& host, std::uint64_t repair, const std::stop_token& stop) {
  const auto old = host.rebuild(host, repair, stop);
  if (!old) return failure(old);
  return halt_for(host, host, repair).map([&](const Result<>& halted) {
    return halted.and_then([&] { return host.boot(); }).map([&] { host.drop_disk(*old); });
  });
}

// Starts on `to` a domain that is off on `from`, and returns whether it had to. The old host loses the autostart first,
// so that it cannot start a second copy, whatever fails afterwards.
Result<bool> hand_over(const Hypervisor& from, const Hypervisor& to) {
  auto started = from.pass_autostart_to(to).and_then([&] { return to.start(); });
  if (!started) return started;
  if (const auto removed = from.undefine(); !removed) {
    return fail("the guest runs on the spare, but its old definition remains; remove it, and do not start it: {}",
                removed.error().message);
  }
  return started;
}

// The old disk stays on the old host.
Ending migrate(const Hypervisor& from, const Hypervisor& to, std::uint64_t repair, const std::stop_token& stop) {
  const auto there = to.state(stop);
  if (!there) return failure(there);
  if (*there == DomainState::running) return fail("a domain of its name already runs on the spare");
  if (const auto built = to.rebuild(from, repair, stop); !built) return failure(built);
  return halt_for(from, to, repair).map([&](const Result<>& halted) {
    return halted.and_then([&] { return hand_over(from, to).map(discard); });
  });
}

}  // namespace

event::Acted Libvirt::perform(const effect::Act& act, Duration time_left, const LastCheck& last_check,
                              const std::stop_token& stop) const {
  const Hypervisor host(options_, act.host.host, act.node);
  const Instant deadline = steady_clock() + time_left;
  const Ending ending = host.check(stop).and_then([&](const std::string&) -> Ending {
    if (steady_clock() >= deadline) return fail("its hypervisor answered too slowly");
    if (const auto checked = last_check(); !checked) return failure(checked);
    if (act.action == Action::reboot) return reboot(host, std::min(options_.shutdown, time_left / 2), stop);
    if (act.action == Action::reprovision) return reprovision(host, act.repair, stop);
    if (!act.spare) return fail("there is no spare");
    return migrate(host, Hypervisor(options_, *act.spare, act.node), act.repair, stop);
  });
  return {act.node, act.repair, outcome_of(ending), problem_of(ending)};
}

Result<bool> Libvirt::power_on(const effect::Act& act, const std::stop_token& stop) const {
  const Hypervisor host(options_, act.host.host, act.node);
  if (!act.spare) return host.start();
  const auto left = host.state(stop);
  if (!left) return failure(left);
  if (*left == DomainState::running) return false;
  const Hypervisor spare(options_, *act.spare, act.node);
  return *left == DomainState::off ? hand_over(host, spare) : spare.start();
}

Result<> Libvirt::undo(const effect::Act& act, const std::stop_token& stop) const {
  const Hypervisor host(options_, act.host.host, act.node);
  if (!act.spare) return host.unbuild(host, act.repair);
  // Once it is gone from the old host, the spare has the only definition.
  return host.state(stop).and_then([&](DomainState left) {
    return left == DomainState::absent ? Result<>()
                                       : Hypervisor(options_, *act.spare, act.node).unbuild(host, act.repair);
  });
}

Result<std::string> Libvirt::doctor_check(const NodeName& host, const std::vector<NodeName>& guests) const {
  const Hypervisor itself(options_, host, host);
  if (const auto listed = itself.virsh({"list"}); !listed) return listed;
  if (!options_.base.empty()) {
    if (const auto image = itself.base({}); !image) return failure(image);
  }
  for (const NodeName& guest : guests) {
    if (auto info = Hypervisor(options_, host, guest).check({}); !info) return info;
  }
  return fmt::format("{}{}", counted(guests.size(), "domain"), options_.base.empty() ? "" : ", and the base image");
}

}  // namespace gpumend
