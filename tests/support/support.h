#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <stdexcept>

#include "catalog/catalog.h"
#include "detect/evidence/findings.h"
#include "model/node_name.h"

namespace gpumend {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

template <class T, class E>
T must(tl::expected<T, E> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

template <class T, class E>
std::string error_of(const tl::expected<T, E>& result) {
  return result ? "(no error)" : result.error().message;
}

const Catalog& catalog();
NodeName node_named(std::string_view name);

// As `gpumend diagnose` reads a file.
Findings read_log(std::string_view text, const std::string& file = "log");

// One line of the driver's, on the GPU at 0000:BUS:00.
std::string xid(unsigned code, std::string_view body = "x", std::string_view bus = "5d");

class TempFolder {
 public:
  TempFolder();
  ~TempFolder();
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path / name; }
  void write(const std::filesystem::path& name, std::string_view text) const;
  void append(const std::filesystem::path& name, std::string_view text) const;

  std::filesystem::path path;
};

}  // namespace gpumend
