#pragma once

#include "codec/schema.h"

namespace gpumend {

// Writes the codec's schemas as JSON Schema. A type that has a published name goes into `components` and is referred
// to by that name. Any other type is written in place.
class SchemaWriter {
 public:
  enum class Use : std::uint8_t {
    reply,        // every key is present
    body,         // only the keys that the reader requires need be present
    strict_body,  // the same, and an unknown key is an error
  };

  // A type can have a different schema for each use. The first one written gets its published name, and later ones get
  // that name with "Input" or "Command" after it.
  [[nodiscard]] codec::Json write(const codec::Schema& schema, Use use);

  // The named schemas that have been written so far, by name.
  [[nodiscard]] codec::Json components() const;

 private:
  [[nodiscard]] codec::Json write_in_place(const codec::Schema& schema, Use use);
  [[nodiscard]] codec::Json write_object(const codec::Schema& schema, Use use);
  [[nodiscard]] codec::Json publish(std::string_view name, const codec::Json& definition);

  std::map<std::string, codec::Json> named_;
};

}  // namespace gpumend
