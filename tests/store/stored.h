#pragma once

#include "engine/rig.h"
#include "store/postgres.h"
#include "store/store.h"

namespace gpumend {

// Runs on SQLite, and on a schema of its own in the PostgreSQL that `python3 -m sandbox.postgres` provides.
template <class World>
class StoredIn : public World, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    World::SetUp();
    if (GetParam() != "postgres") return;
    const char* server = ::secure_getenv("GPUMEND_TEST_POSTGRES");
    if (server == nullptr) GTEST_SKIP() << "GPUMEND_TEST_POSTGRES names no PostgreSQL";
    const std::string schema = "test_" + must(new_secret()).substr(0, 16);
    must(must(open_postgres(server, "", 1min))->script("CREATE SCHEMA " + schema));
    address.url = fmt::format("{}&options=-csearch_path%3D{}", server, schema);
  }

  [[nodiscard]] Store open() const { return must(Store::open(address, 1min)); }
  // Behind the store's back.
  [[nodiscard]] std::unique_ptr<Database> connect() const {
    return must(address.shared() ? open_postgres(std::get<std::string>(address.url), "", 1min)
                                 : open_sqlite(address.file, IfAbsent::create));
  }
  void write_entries(int count) const {
    Store store = open();
    for (int i = 0; i < count; ++i) must(store.write(entry));
    must(store.commit());
  }

  TempFolder folder;
  StoreAddress address{folder / "gpumend.db"};
  const Step entry{.history = {{.node = node_named("n1"),
                                .time = World::now,
                                .text = "'); DROP TABLE history; -- ? $1",
                                .serial = "42",
                                .signature = "s",
                                .action = Action::reboot}}};
};

using Stored = StoredIn<Rig>;

inline std::string name_of_store(const testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace gpumend
