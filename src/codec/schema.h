#pragma once

#include <array>
#include <typeinfo>

#include "codec/codec.h"

// Describes the JSON that the codec writes for a type, from the same `fields` list. The OpenAPI document is made of
// these descriptions.
namespace gpumend::codec {

struct Property;

struct Schema {
  enum class Kind : std::uint8_t { boolean, integer, number, string, time, enumeration, list, tuple, map, object };

  Kind kind = Kind::object;
  const std::type_info* type = nullptr;  // of an enumeration or an object
  std::vector<std::string_view> words;   // of an enumeration
  std::vector<Schema> items;             // one for a list or a map; for a tuple, one for each place
  std::vector<Property> properties;      // of an object
  bool nullable = false;
};

struct Property {
  enum class KeyPresence : std::uint8_t {
    required,   // it is always written, and the reader refuses a document without it
    defaulted,  // it is always written, and the reader has a default for it
    sometimes,  // it may be left out even when written
  };

  std::string_view key;
  KeyPresence presence = KeyPresence::defaulted;
  KeyDoc doc;
  Schema schema;
  Json default_value;  // null unless it is a flag, a number, an enumerator or a text that is not empty
};

template <class T>
[[nodiscard]] Schema schema_of();

// The visitor that turns a `fields` list into the properties of a schema. Keys must be in static storage.
class Describer {
 public:
  template <class T>
  void operator()(std::string_view key, const T& value, const KeyDoc& doc = {}) {
    add(key, Property::KeyPresence::defaulted, doc, schema_of<T>());
    if constexpr (std::is_same_v<T, std::string>) {
      if (!value.empty()) properties_.back().default_value = value;
    } else if constexpr (std::is_arithmetic_v<T> || Named<T>) {
      properties_.back().default_value = to_json(value);
    }
  }
  template <class T>
  void required(std::string_view key, const T&, const KeyDoc& doc = {}) {
    add(key, Property::KeyPresence::required, doc, schema_of<T>());
  }
  // The codec's writer never leaves a key out, so only a list that describes other code's JSON can call this.
  template <class T>
  void sometimes(std::string_view key, const T&, const KeyDoc& doc = {}) {
    add(key, Property::KeyPresence::sometimes, doc, schema_of<T>());
  }

  [[nodiscard]] std::vector<Property> finish() && { return std::move(properties_); }

 private:
  void add(std::string_view key, Property::KeyPresence presence, const KeyDoc& doc, Schema schema) {
    properties_.push_back({key, presence, doc, std::move(schema), {}});
  }

  std::vector<Property> properties_;
};

namespace detail {

template <class T>
constexpr bool is_std_array = false;
template <class T, std::size_t size>
constexpr bool is_std_array<std::array<T, size>> = true;

}  // namespace detail

// The cases follow those of `detail::write`.
template <class T>
Schema schema_of() {
  using detail::is_a;
  using Kind = Schema::Kind;
  Schema schema;
  if constexpr (std::is_same_v<T, bool>) {
    schema.kind = Kind::boolean;
  } else if constexpr (std::is_unsigned_v<T> || is_a<T, std::chrono::duration>) {
    schema.kind = Kind::integer;
  } else if constexpr (std::is_floating_point_v<T>) {
    schema.kind = Kind::number;
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, NodeName> || std::is_same_v<T, PciAddress>) {
    schema.kind = Kind::string;
  } else if constexpr (std::is_same_v<T, Time>) {
    schema.kind = Kind::time;
  } else if constexpr (Named<T>) {
    const auto names = names_of(T{});
    schema.kind = Kind::enumeration;
    schema.type = &typeid(T);
    schema.words.assign(names.begin(), names.end());
  } else if constexpr (is_a<T, std::optional> || is_a<T, Boxed>) {
    schema = schema_of<std::remove_cvref_t<decltype(*std::declval<T&>())>>();
    schema.nullable = true;
  } else if constexpr (is_a<T, std::vector> || is_a<T, std::set>) {
    schema.kind = Kind::list;
    schema.items.push_back(schema_of<typename T::value_type>());
  } else if constexpr (detail::is_std_array<T>) {
    schema.kind = Kind::tuple;
    schema.items.assign(std::tuple_size_v<T>, schema_of<typename T::value_type>());
  } else if constexpr (is_a<T, std::map>) {
    schema.kind = Kind::map;
    schema.items.push_back(schema_of<typename T::mapped_type>());
  } else {
    Describer describer;
    T defaults{};
    fields(describer, defaults);
    schema.type = &typeid(T);
    schema.properties = std::move(describer).finish();
  }
  return schema;
}

}  // namespace gpumend::codec
