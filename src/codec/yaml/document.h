#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/named.h"
#include "base/result.h"
#include "base/text.h"
#include "base/time.h"

// Strict reading of YAML. Every complaint names the file, the line and the key.
namespace gpumend::yaml {

// A place in a document. An accessor that finds the wrong thing there does not return: it ends the
// enclosing `read` or `attempt` with an error.
class Value {
 public:
  struct Place;
  explicit Value(std::shared_ptr<const Place> place) : place_(std::move(place)) {}

  // Refuses any other key of this mapping.
  void allow(std::span<const std::string_view> keys) const;
  void allow(std::initializer_list<std::string_view> keys) const { allow(std::span(keys)); }
  [[nodiscard]] std::optional<Value> find(std::string_view key) const;
  [[nodiscard]] Value at(std::string_view key) const;
  [[nodiscard]] std::vector<std::pair<std::string, Value>> entries() const;
  [[nodiscard]] std::vector<Value> items() const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  // A program and its arguments.
  [[nodiscard]] std::vector<std::string> command() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::uint64_t number() const;
  [[nodiscard]] std::uint64_t at_least(std::uint64_t least) const;
  [[nodiscard]] double positive_real() const;
  // Of 0 or more.
  [[nodiscard]] double real() const;
  // "25%" as 25. `expected` completes "'x' is ...".
  [[nodiscard]] double percent(std::string_view expected = "not a share from 0% to 100%") const;
  [[nodiscard]] bool is_mapping() const;
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_null() const;
  // Text that YAML would never take for a number or a truth.
  [[nodiscard]] bool is_quoted() const;
  [[nodiscard]] Duration duration() const;
  [[nodiscard]] Duration positive_duration() const;

  template <Named E>
  [[nodiscard]] E choice() const {
    return choice<E>(text());
  }

  // For a mapping whose keys are an enum's words.
  template <Named E>
  [[nodiscard]] E choice(const std::string& word) const {
    if (const auto value = from_name<E>(word)) return *value;
    reject(fmt::format("'{}' is not known; {}", printable(word, 60), suggestion(word, names_of(E{}))));
  }

  template <class T>
  [[nodiscard]] T require(Result<T> result) const {
    if (!result) reject(result.error().message);
    return std::move(*result);
  }

  [[noreturn]] void reject(std::string_view why) const;

 private:
  std::shared_ptr<const Place> place_;
};

enum class OnlyComments : bool { refuse, mean_defaults };

// Parses `file` and hands its top to `reader`. A file with nothing in it is refused, since a failed copy or a full
// disk leaves one. `TextFile()`, with no name, stands for a file that was not given, and reads as an empty mapping.
[[nodiscard]] Result<> read(const TextFile& file, const std::function<void(const Value&)>& reader,
                            OnlyComments only_comments = OnlyComments::refuse);

// Runs more reading on values that were kept from `read`.
[[nodiscard]] Result<> attempt(const std::function<void()>& reading);

}  // namespace gpumend::yaml
