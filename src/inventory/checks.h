#pragma once

#include <map>
#include <set>

#include "inventory/columns.h"
#include "model/host_list.h"
#include "model/inventory.h"

// What must hold for a whole inventory, whether it comes from one file or from several imports.
namespace gpumend {

// Removes the differences that typing and spreadsheets introduce. "Gold.", "gold" and "GOLD" give the same result, as
// do "1.0" and "1".
[[nodiscard]] std::string loose_spelling(std::string_view value);

// Adds up what rows will take once they are expanded, and refuses the one that passes a limit.
class InventorySize {
 public:
  [[nodiscard]] Result<> add(const Placement& row, const HostListSize& hosts);

 private:
  std::size_t nodes_ = 0;
  std::size_t labels_ = 0;
  std::size_t bytes_ = 0;
  std::set<std::string> label_names_;
};

// Refuses a node that contradicts one that was added before. It keeps pointers, so the nodes must not move.
class InventoryConsistency {
 public:
  [[nodiscard]] Result<> add(const Placement& node);

 private:
  [[nodiscard]] Result<> check_spellings(const Placement& node);
  [[nodiscard]] Result<> check_bmc(const Placement& node);
  [[nodiscard]] Result<> check_site(const Placement& node);

  // Each map gives the first node that had the key.
  std::map<std::pair<InventoryField, std::string>, std::pair<const Placement*, InventoryField>> spellings_;
  std::map<std::string, const Placement*> bmcs_;
  std::map<std::tuple<std::string, std::string, std::string_view>, const Placement*> sites_;  // by hall, rack and label
};

// Whether `added`, together with those of `present` that it does not replace, would be accepted as one file.
[[nodiscard]] Result<> check_merged(const Inventory& present, const Inventory& added);

}  // namespace gpumend
