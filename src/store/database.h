#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <variant>

#include "base/result.h"

namespace gpumend {

// One connection to SQLite or PostgreSQL. Statements are in the SQL that both take, with SQLite's types and its ? or ?N
// for values, which are always bound. For one thread at a time.
class Database {
 public:
  struct Bytes {
    std::string_view bytes;
  };
  using Value = std::variant<std::string_view, std::int64_t, Bytes>;

  // Valid until its callback returns. The callback must not use the same connection.
  class Row {
   public:
    [[nodiscard]] virtual Value value(int column) const = 0;
    // Of text or of bytes.
    [[nodiscard]] std::string_view text(int column) const;
    [[nodiscard]] std::int64_t number(int column) const;

   protected:
    ~Row() = default;
  };
  using EachRow = std::function<Result<>(const Row&)>;

  enum class Purpose : std::uint8_t {
    read,     // all of it sees one moment
    write,    //
    migrate,  // no controller may lead meanwhile
  };

  virtual ~Database() = default;

  // Several statements, with no values.
  [[nodiscard]] virtual Result<> script(const std::string& sql) = 0;
  // One statement, which is prepared once and kept. Within a transaction, the failure of one that has no `each` may
  // only show at a later call, or at the commit.
  [[nodiscard]] virtual Result<> execute(const std::string& sql, std::span<const Value> values,
                                         const EachRow& each) = 0;
  [[nodiscard]] Result<> run(const std::string& sql, std::initializer_list<Value> values = {},
                             const EachRow& each = {}) {
    return execute(sql, values, each);
  }
  // Adds a row, or replaces the one with its key. Both lists are of columns, as "a, b".
  [[nodiscard]] Result<> put(std::string_view table, std::string_view key, std::string_view rest,
                             std::initializer_list<Value> values);
  // The first column of the last row, or 0.
  [[nodiscard]] Result<std::int64_t> number(const std::string& sql, std::initializer_list<Value> values = {});

  [[nodiscard]] virtual Result<> begin(Purpose purpose) = 0;
  [[nodiscard]] virtual bool in_transaction() const = 0;
  [[nodiscard]] virtual Result<> commit() = 0;
  virtual void roll_back() = 0;

  // 0 if it is empty, and an error if it is another program's.
  [[nodiscard]] virtual Result<std::size_t> format() = 0;
  [[nodiscard]] virtual Result<> set_format(std::size_t format) = 0;

  // Whether several controllers can use it.
  [[nodiscard]] virtual bool shared() const = 0;
  // For messages. It holds no password.
  [[nodiscard]] virtual std::string name() const = 0;
};

// Whether PostgreSQL takes it as text: UTF-8 with no NUL.
[[nodiscard]] bool storable(std::string_view text);
[[nodiscard]] std::string made_storable(std::string_view text);

}  // namespace gpumend
