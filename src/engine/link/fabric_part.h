#pragma once

#include <functional>

#include "engine/fleet/fleet.h"
#include "engine/fleet/outputs.h"

namespace gpumend {

class NodeStep;

// What every part of the fabric's step may use. The fleet and the fabric are read-only here. A part can change only the
// state that its own constructor is given, and FabricStep shows who is given what.
class FabricPart {
 public:
  FabricPart(Fleet& fleet, Outputs& outputs)
      : fleet_(fleet),
        fabric_(fleet.fabric),
        out_(outputs),
        changes_(outputs.records().fabric),
        now_(outputs.now()),
        whole_(fleet) {}

 protected:
  [[nodiscard]] const FabricSettings& settings() const { return fleet_.settings.fabric; }
  [[nodiscard]] const Policy& policy() const { return fleet_.settings.policy; }
  // Pages at most once a day for each key.
  void page_daily(const std::string& key, std::string text);
  // Runs a step of the node, if it has enrolled.
  void tell_node(const NodeName& name, const std::function<void(NodeStep&)>& handler);
  // Cables have moved, so nodes may be under other switches.
  void note_rewiring() { whole_.place_all(); }
  void reindex(const LinkIncident& before, const LinkIncident& fault) { whole_.reindex(before, fault); }

  const Fleet& fleet_;
  const Fabric& fabric_;
  Outputs& out_;
  FabricChanges& changes_;
  Time now_;

 private:
  Fleet& whole_;
};

}  // namespace gpumend
