#include "drivers/driver_reader.h"

#include <algorithm>

#include "drivers/none/none.h"

namespace gpumend {
namespace {

DriverOffer::Keys joined_keys(DriverOffer::Keys keys, const DriverOffer::Keys& more) {
  for (const std::string_view key : more) {
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  return keys;
}

}  // namespace

DriverReader::DriverReader(ConfigContext& context, Drivers& drivers, std::span<const RegisteredDriver> registry)
    : context_(&context), drivers_(&drivers) {
  for (const RegisteredDriver& row : registry) {
    const std::shared_ptr<Driver> driver = row.make();
    candidates_.push_back({row.name, driver, driver->offer()});
  }
}

DriverOffer::Keys DriverReader::top_keys() const {
  DriverOffer::Keys keys{"scheduler", "actions"};
  for (const Candidate& each : candidates_) {
    if (!each.offer.section_keys.empty()) keys.push_back(each.name);
  }
  return keys;
}

DriverOffer::Keys DriverReader::with_all(DriverOffer::Keys keys, DriverOffer::Keys DriverOffer::* kind) const {
  for (const Candidate& each : candidates_) keys = joined_keys(std::move(keys), each.offer.*kind);
  return keys;
}

template <class List>
DriverReader::Candidate& DriverReader::choose(const yaml::Value& name, List DriverOffer::* role) {
  const std::string wanted = name.text();
  std::vector<std::string_view> known;
  for (Candidate& each : candidates_) {
    if ((each.offer.*role).empty()) continue;
    if (each.name == wanted) return each;
    known.push_back(each.name);
  }
  name.reject(fmt::format("'{}' is not known; {}", printable(wanted, 60), suggestion(wanted, known)));
}

DriverReader::Candidate& DriverReader::scheduler() {
  return *std::ranges::find(candidates_, drivers_->scheduler_kind, &Candidate::name);
}

void DriverReader::read(const yaml::Value& top) {
  for (Candidate& each : candidates_) {
    const auto section = each.offer.section_keys.empty() ? std::nullopt : top.find(each.name);
    if (!section) continue;
    section->allow(each.offer.section_keys);
    each.driver->read_section(*section, *context_, *drivers_);
    each.in_use = true;
  }
  drivers_->scheduler = std::make_shared<NoScheduler>();
  if (const auto section = top.find("scheduler")) read_scheduler(*section);
  if (const auto actions = top.find("actions")) {
    for (const auto& [name, value] : actions->entries()) read_action(value.choice<Action>(name), value, top);
  }
  for (const Candidate& each : candidates_) {
    if (each.in_use) drivers_->in_use.push_back({each.name, each.driver});
  }
}

void DriverReader::read_scheduler(const yaml::Value& scheduler) {
  // A misspelt "kind" should be reported as that, and not as a missing one.
  scheduler.allow(with_all({}, &DriverOffer::scheduler_keys));
  if (const auto timeout = scheduler.find("timeout")) drivers_->scheduler_timeout = timeout->positive_duration();
  Candidate& chosen = choose(scheduler.at("kind"), &DriverOffer::scheduler_keys);
  scheduler.allow(chosen.offer.scheduler_keys);
  chosen.driver->read_scheduler(scheduler, *context_, *drivers_);
  chosen.in_use = true;
  drivers_->scheduler_kind = chosen.name;
}

void DriverReader::read_action(Action action, const yaml::Value& value, const yaml::Value& top) {
  if (!disruptive(action)) value.reject("gpumend does this itself; it takes no executor");
  if (on_a_port(action)) return;  // it is read with the `fabric` section
  const DriverOffer::Keys common_keys{"via", "timeout"};
  value.allow(with_all(common_keys, &DriverOffer::action_keys));
  const auto given_timeout = value.find("timeout");
  const Duration timeout = given_timeout ? given_timeout->positive_duration() : traits_of(action).default_timeout;

  const yaml::Value via = value.at("via");
  Candidate& chosen = choose(via, &DriverOffer::actions);
  const DriverOffer& offer = chosen.offer;
  if (std::ranges::count(offer.actions, action) == 0)
    via.reject(fmt::format("{} can only {}", chosen.name, fmt::join(offer.actions, ", ")));
  if (const auto run = value.find("run"); run && std::ranges::count(offer.action_keys, "run") == 0)
    run->reject("only 'via: command' runs a command");
  value.allow(joined_keys(common_keys, offer.action_keys));
  if (!offer.section_keys.empty() && !top.find(chosen.name))
    via.reject(fmt::format("this needs a '{}' section", chosen.name));
  drivers_->actions[action] = {timeout, offer.works_through, chosen.driver->read_action(action, value, *context_)};
  chosen.in_use = true;
}

void DriverReader::read_detector(const std::string& name, const yaml::Value& detector) {
  scheduler().driver->read_detector(name, detector);
}

void DriverReader::read_sweeper(const yaml::Value& sweep, const DriverOffer::Keys& common_keys, Duration timeout) {
  const Candidate& chosen = scheduler();
  // A scheduler that runs no sweeps says so, which helps more than a complaint about a key.
  if (!chosen.offer.sweep_keys.empty()) sweep.allow(joined_keys(chosen.offer.sweep_keys, common_keys));
  drivers_->sweeper = chosen.driver->read_sweeper(sweep, timeout, *context_);
}

}  // namespace gpumend
