#pragma once

#include <map>
#include <set>
#include <utility>

#include "model/fabric.h"

namespace gpumend {

// What the optical modules of troubled links last reported. Tickets quote it.
class OpticsReadings {
 public:
  // Null if that port has not been read.
  [[nodiscard]] const std::string* of(const Port& port) const {
    const auto found = by_port_.find(port.str());
    return found == by_port_.end() ? nullptr : &found->second;
  }
  void take(const Survey& survey) {
    for (const auto& [port, text] : survey.optics) by_port_[port] = text;
  }
  void forget(const Link& link) {
    by_port_.erase(link.near.str());
    by_port_.erase(link.far.str());
  }
  void forget_all() { by_port_.clear(); }

  // The next survey is to read the modules of this node's links.
  void want(const NodeName& node) { wanted_.insert(node); }
  [[nodiscard]] std::set<NodeName> take_wanted() { return std::exchange(wanted_, {}); }

 private:
  std::map<std::string, std::string> by_port_;
  std::set<NodeName> wanted_;
};

}  // namespace gpumend
