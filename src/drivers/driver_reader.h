#pragma once

#include "drivers/registry.h"

namespace gpumend {

// Hands each part of the configuration that names a driver to that driver, and collects the results in a Drivers.
// The arguments of its constructor must outlive it.
class DriverReader {
 public:
  DriverReader(ConfigContext& context, Drivers& drivers, std::span<const RegisteredDriver> registry);

  // The top-level keys that `read` takes.
  [[nodiscard]] DriverOffer::Keys top_keys() const;
  // Reads the drivers' own sections, `scheduler`, and the actions on nodes. Call it before the other two.
  void read(const yaml::Value& top);
  void read_detector(const std::string& name, const yaml::Value& detector);
  // `common_keys` are those of `fabric.sweep` that the caller reads.
  void read_sweeper(const yaml::Value& sweep, const DriverOffer::Keys& common_keys, Duration timeout);

 private:
  struct Candidate {
    std::string_view name;
    std::shared_ptr<Driver> driver;
    DriverOffer offer;
    bool in_use = false;
  };

  void read_scheduler(const yaml::Value& scheduler);
  void read_action(Action action, const yaml::Value& value, const yaml::Value& top);
  // The driver that `name` names, among those whose offer has something in `role`.
  template <class List>
  [[nodiscard]] Candidate& choose(const yaml::Value& name, List DriverOffer::* role);
  // Adds every driver's keys of one kind to `keys`.
  [[nodiscard]] DriverOffer::Keys with_all(DriverOffer::Keys keys, DriverOffer::Keys DriverOffer::* kind) const;
  [[nodiscard]] Candidate& scheduler();

  ConfigContext* context_;
  Drivers* drivers_;
  std::vector<Candidate> candidates_;
};

}  // namespace gpumend
