#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <variant>

#include "model/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace gpumend {

// A thin owner of one SQLite connection. Values are always bound, never written into SQL.
class Sqlite {
 public:
  using Value = std::variant<std::string_view, std::int64_t>;

  // Valid until its callback returns.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    [[nodiscard]] std::string_view text(int column) const;
    [[nodiscard]] std::int64_t number(int column) const;

   private:
    sqlite3_stmt* statement_;
  };
  using EachRow = std::function<Result<>(const Row&)>;

  [[nodiscard]] static Result<Sqlite> open(const std::filesystem::path& path);

  // Several statements, with no values.
  [[nodiscard]] Result<> script(const std::string& sql);
  // One statement, which is prepared once and kept.
  [[nodiscard]] Result<> run(const std::string& sql, std::initializer_list<Value> values = {},
                             const EachRow& each = {});
  [[nodiscard]] bool in_transaction() const;

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  [[nodiscard]] tl::unexpected<Error> broken() const;

  std::string path_;
  std::unique_ptr<sqlite3, Closer> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

}  // namespace gpumend
