#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "catalog/catalog.h"
#include "detect/evidence/findings.h"

namespace gpumend {

// What the judge_*.cpp files share: the readings of one node, ways to compare them, and the signals so far.
class Judge {
 public:
  Judge(const Catalog& catalog, std::span<const Reading> readings, const Profile* profile)
      : catalog_(&catalog), readings_(readings), profile_(profile) {}

  [[nodiscard]] const Catalog& catalog() const { return *catalog_; }
  [[nodiscard]] std::vector<const Reading*> all(ComponentKind kind) const;
  // Null without a profile, or if it has no such figure.
  [[nodiscard]] const Figure* expected(Expect what) const {
    return profile_ != nullptr ? profile_->find(what) : nullptr;
  }
  [[nodiscard]] bool has_profile() const { return profile_ != nullptr; }

  // What most parts of this model in the node reach, if at least `fewest` were measured.
  [[nodiscard]] std::optional<double> usual(const Reading& reading, Measure measure, std::size_t fewest = 3);

  // Says why the value is too low: it is below the profile's figure, or more than `margin` below that of the node's
  // other parts of its model. Returns an empty string if it is not too low.
  [[nodiscard]] std::string shortfall(const Reading& reading, Measure measure, const Figure* figure, double margin,
                                      std::string_view form);

  // Adds a signal, with the line that `measure` was read from as its evidence.
  void flag(std::string_view signature, const Reading& reading, Measure measure, std::string_view detail = {});
  // Adds a signal for the first of the measures that is above 0. Returns whether there was one.
  bool flag_if(std::string_view signature, const Reading& reading, std::initializer_list<Measure> measures);

  std::vector<Signal> signals;
  SignalIndex index;  // of `signals`; reset it when they are reordered

 private:
  const Catalog* catalog_;
  std::span<const Reading> readings_;
  const Profile* profile_;
  std::map<std::tuple<ComponentKind, std::string, Measure>, std::vector<double>> sorted_;
};

void judge_gpus(Judge& judge);
void judge_ports(Judge& judge);
void judge_disks(Judge& judge);
void judge_pcie(Judge& judge, const Reading& device);

}  // namespace gpumend
