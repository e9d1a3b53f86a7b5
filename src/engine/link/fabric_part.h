#pragma once

#include <functional>

#include "engine/fleet/fleet.h"
#include "engine/fleet/outputs.h"

namespace gpumend {

class NodeStep;

// What the parts of the fabric's step share.
class FabricPart {
 public:
  FabricPart(Fleet& fleet, Outputs& outputs)
      : fleet_(fleet), fabric_(fleet.fabric), out_(outputs), changes_(outputs.records().fabric), now_(outputs.now()) {}

 protected:
  [[nodiscard]] const FabricSettings& settings() const { return fleet_.settings.fabric; }
  [[nodiscard]] const Policy& policy() const { return fleet_.settings.policy; }
  // Pages at most once a day for each key.
  void page_daily(const std::string& key, std::string text);
  // Runs a step of the node, if it has enrolled.
  void tell_node(const NodeName& name, const std::function<void(NodeStep&)>& handler);

  Fleet& fleet_;
  Fabric& fabric_;
  Outputs& out_;
  FabricChanges& changes_;
  Time now_;
};

}  // namespace gpumend
