#pragma once

#include <map>
#include <optional>
#include <string>

#include "catalog/catalog.h"

namespace gpumend::replay {

// What a trace's words for a fault mean in the catalog, which must outlive it.
class Descriptions {
 public:
  // replay/descriptions.yaml, and then a site's own file of the same form.
  [[nodiscard]] static Result<Descriptions> read(const Catalog& catalog, const std::optional<TextFile>& more);

  // By a file's entry, a signature's name, or an Xid's number. Null if it is none of these.
  [[nodiscard]] const Signature* find(std::string_view description) const;
  [[nodiscard]] const Signature& unknown_cause() const { return *catalog_->find("node-failed"); }

  // The same for two spellings of one description.
  [[nodiscard]] static std::string key_of(std::string_view description);

 private:
  explicit Descriptions(const Catalog& catalog) : catalog_(&catalog) {}

  const Catalog* catalog_;
  std::map<std::string, const Signature*> known_;
};

}  // namespace gpumend::replay
