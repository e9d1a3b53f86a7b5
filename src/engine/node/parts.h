#pragma once

#include "engine/node/node_part.h"

namespace gpumend {

// What the node is made of, and how fast each part has been.
class PartList : NodePart {
 public:
  PartList(const NodePart& node, NodeHealth& health, Peers& peers) : NodePart(node), health_(health), peers_(peers) {}

  // Takes the whole list of one check, and writes down what was added, swapped, upgraded or lost.
  void take(const std::string& check, const std::vector<Part>& listed);
  // The agent forgets at a boot how many GPUs there were, so its check would pass with fewer. This fails it.
  void fail_for_lost_gpus(CheckResult& check) const;
  // Fails each test in which a part fell short of its peers or of its own past.
  void judge_speeds(std::vector<CheckResult>& results);

  // A person has accepted the node as it is: slower than it was, or with fewer parts.
  void accept_as_they_are();
  // The incident ends without the validation that would have missed its lost GPUs, so the agent's next report must miss
  // them. Returns whether there are any.
  bool keep_expecting_lost_gpus();
  // The name now stands for another machine, which need not have the old one's parts.
  void expect_other_parts();
  // The machine has left the fleet, and its parts with it.
  void forget_all();

  // A log line often names a part by its address alone. This adds the serial number of what is there, and returns
  // whether it did.
  bool add_serial(Component& part) const;
  // What to add to the news of a return. Validation asks only for the parts that the node had when it was taken out.
  [[nodiscard]] std::string absent_parts_caveat() const;

 private:
  NodeHealth& health_;
  Peers& peers_;
};

}  // namespace gpumend
