#pragma once

#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <stdexcept>

#include "base/boxed.h"
#include "base/named.h"
#include "base/text.h"
#include "base/time.h"
#include "model/component.h"
#include "model/node_name.h"

// JSON for plain values. A type lists its members once, in a `fields(visitor, value)` overload. Its writer, its reader
// and its schema (codec/schema.h) all come from that list. This header is slow to compile, so keep it out of headers
// that many files include.
namespace gpumend::codec {

using Json = nlohmann::ordered_json;

enum class Trust : std::uint8_t {
  own,      // gpumend wrote it, so text is taken as it is
  peer,     // text is made printable, and unknown keys are skipped, since the peer may be newer
  command,  // like `peer`, but an unknown key is an error, so that no part of a command is silently ignored
};

// The optional third argument of `field(...)`: what the OpenAPI document says about a key. The reader does not enforce
// any of it.
struct KeyDoc {
  constexpr KeyDoc(const char* text = "") : description(text) {}
  // For a string that takes only these words, which must be in static storage.
  constexpr KeyDoc(const char* text, std::span<const std::string_view> words) : description(text), one_of(words) {}
  // For a whole number that has a range.
  constexpr KeyDoc(const char* text, std::uint64_t least, std::uint64_t most)
      : description(text), minimum(least), maximum(most) {}

  const char* description;
  std::span<const std::string_view> one_of;
  std::uint64_t minimum = 0;
  std::optional<std::uint64_t> maximum;
};

// Collects an object's members before it builds the object. The library's own object deep-copies every member each time
// that it grows.
class ObjectBuilder {
 public:
  void add(std::string key, Json value);
  // If a key was added twice, its last value counts.
  [[nodiscard]] Json finish();

 private:
  std::vector<std::pair<std::string, Json>> members_;
};

namespace detail {

template <class T, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Args>
constexpr bool is_a<Template<Args...>, Template> = true;

// Where in a document a value is. It becomes text only for an error.
struct Path {
  const Path* above = nullptr;
  std::string_view key;  // empty for an item of a list
  std::size_t index = 0;
};

struct Mismatch : std::runtime_error {
  Mismatch(const Path& path, std::string_view why);
};

template <class T>
Json write(const T& value);
template <class T>
void read(const Json& json, T& value, const Path& path, Trust trust);

struct Writer {
  ObjectBuilder object;

  template <class T>
  void operator()(const char* key, const T& value, const KeyDoc& = {}) {
    object.add(key, write(value));
  }
  template <class T>
  void required(const char* key, const T& value, const KeyDoc& = {}) {
    (*this)(key, value);
  }
};

// A key that is absent or null leaves its member at the default, which is how older documents stay readable.
struct Reader {
  const Json* object;
  const Path* path;
  Trust trust;
  std::vector<std::string_view> known;

  [[nodiscard]] Path below(std::string_view key) const { return {path, key}; }
  template <class T>
  bool operator()(const char* key, T& value, const KeyDoc& = {}) {
    if (trust == Trust::command) known.emplace_back(key);
    const auto found = object->find(key);
    if (found == object->end() || found->is_null()) return false;
    read(*found, value, below(key), trust);
    return true;
  }
  template <class T>
  void required(const char* key, T& value, const KeyDoc& = {}) {
    if (!(*this)(key, value)) throw Mismatch(below(key), "this key is required");
  }
  void refuse_others() const {
    for (const auto& item : object->items()) {
      if (std::ranges::count(known, item.key()) > 0) continue;
      throw Mismatch(below(printable(item.key(), 60)), "unknown key; " + suggestion(item.key(), known));
    }
  }
};

template <class T>
Json write(const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (Named<T>) {
    return name_of(value);
  } else if constexpr (std::is_same_v<T, Time>) {
    return format_time(value);
  } else if constexpr (is_a<T, std::chrono::duration>) {
    return value.count();
  } else if constexpr (std::is_same_v<T, NodeName> || std::is_same_v<T, PciAddress>) {
    return value.str();
  } else if constexpr (is_a<T, std::optional> || is_a<T, Boxed>) {
    return value ? write(*value) : Json();
  } else if constexpr (is_a<T, std::vector> || is_a<T, std::set>) {
    Json array = Json::array();
    for (const auto& each : value) array.push_back(write(each));
    return array;
  } else if constexpr (is_a<T, std::map>) {
    Json object = Json::object();
    for (const auto& [key, each] : value) object[key] = write(each);
    return object;
  } else {
    Writer writer;
    fields(writer, const_cast<T&>(value));  // one list serves both directions; the writer only reads
    return writer.object.finish();
  }
}

inline const std::string& text_of(const Json& json, const Path& path) {
  if (!json.is_string()) throw Mismatch(path, "expected a string");
  return json.get_ref<const std::string&>();
}

// Counts stay below 2^63, so that they can be added, and stored as SQL integers.
inline std::uint64_t count_of(const Json& json, const Path& path, std::uint64_t most) {
  most = std::min<std::uint64_t>(most, std::numeric_limits<std::int64_t>::max());
  if (!json.is_number_unsigned() || json.get<std::uint64_t>() > most) {
    throw Mismatch(path, fmt::format("expected a whole number from 0 to {}", most));
  }
  return json.get<std::uint64_t>();
}

template <class T>
T checked(Result<T> result, const Path& path) {
  if (!result) throw Mismatch(path, result.error().message);
  return std::move(*result);
}

// RFC 3339, or seconds since 1970 as shell scripts have them.
inline Time time_of(const Json& json, const Path& path) {
  constexpr double year_9999 = 253402300799;
  if (json.is_number() && json.get<double>() >= 0 && json.get<double>() <= year_9999) {
    return Time(std::chrono::round<Duration>(std::chrono::duration<double>(json.get<double>())));
  }
  const auto time = json.is_string() ? parse_time(json.get<std::string>()) : std::nullopt;
  if (!time) throw Mismatch(path, "expected a time, as 2026-03-10T14:02:11Z or seconds since 1970");
  return *time;
}

template <class T>
void read(const Json& json, T& value, const Path& path, Trust trust) {
  if constexpr (std::is_same_v<T, bool>) {
    if (!json.is_boolean()) throw Mismatch(path, "expected true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_unsigned_v<T>) {
    value = static_cast<T>(count_of(json, path, std::numeric_limits<T>::max()));
  } else if constexpr (std::is_floating_point_v<T>) {
    if (!json.is_number()) throw Mismatch(path, "expected a number");
    value = json.get<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = trust == Trust::own ? text_of(json, path) : printable(text_of(json, path));
  } else if constexpr (Named<T>) {
    const std::string& word = text_of(json, path);
    const auto known = from_name<T>(word);
    if (!known)
      throw Mismatch(path, fmt::format("'{}' is not known; {}", printable(word, 60), suggestion(word, names_of(T{}))));
    value = *known;
  } else if constexpr (std::is_same_v<T, Time>) {
    value = time_of(json, path);
    // Whatever is accepted may be stored with a duration added, and must still have a year of four digits.
    if (trust != Trust::own && !plausible(value))
      throw Mismatch(path, "expected a time between the years 1900 and 9000");
  } else if constexpr (is_a<T, std::chrono::duration>) {
    value = T(count_of(json, path, std::uint64_t{1} << 53U));
  } else if constexpr (std::is_same_v<T, NodeName> || std::is_same_v<T, PciAddress>) {
    value = checked(T::parse(text_of(json, path)), path);
  } else if constexpr (is_a<T, std::optional> || is_a<T, Boxed>) {
    read(json, value.emplace(), path, trust);
  } else if constexpr (is_a<T, std::vector>) {
    if (!json.is_array()) throw Mismatch(path, "expected a list");
    value.clear();
    value.reserve(json.size());
    for (const Json& each : json) {
      const Path place{&path, {}, value.size()};
      read(each, value.emplace_back(), place, trust);
    }
  } else if constexpr (is_a<T, std::set>) {
    std::vector<typename T::value_type> items;
    read(json, items, path, trust);
    value = T(items.begin(), items.end());
  } else if constexpr (is_a<T, std::map>) {
    if (!json.is_object()) throw Mismatch(path, "expected a JSON object");
    for (const auto& item : json.items()) read(item.value(), value[printable(item.key())], path, trust);
  } else {
    if (!json.is_object()) throw Mismatch(path, "expected a JSON object");
    Reader reader{&json, &path, trust, {}};
    fields(reader, value);
    if (trust == Trust::command) reader.refuse_others();
  }
}

}  // namespace detail

constexpr std::size_t max_depth = 32;
constexpr std::size_t max_keys = 256;  // in one object

[[nodiscard]] Result<> within_limits(std::string_view text, std::size_t most_keys);
[[nodiscard]] Result<Json> parse(std::string_view text);
[[nodiscard]] std::string dump(const Json& json, int indent = -1);

template <class T>
[[nodiscard]] Json to_json(const T& value) {
  return detail::write(value);
}

template <class T>
[[nodiscard]] std::string encode(const T& value) {
  return dump(to_json(value));
}

// The error names the key at fault.
template <class T>
[[nodiscard]] Result<T> from_json(const Json& json, Trust trust) {
  T value{};
  try {
    detail::read(json, value, {}, trust);
  } catch (const detail::Mismatch& mismatch) {
    return fail("{}", mismatch.what());
  }
  return value;
}

template <class T>
[[nodiscard]] Result<T> decode(std::string_view text, Trust trust) {
  const auto json = parse(text);
  if (!json) return failure(json);
  return from_json<T>(*json, trust);
}

}  // namespace gpumend::codec
