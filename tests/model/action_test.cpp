#include "model/action.h"

#include "support/support.h"

namespace gpumend {
namespace {

TEST(Actions, AreFoundByTheirNames) {
  for (const ActionTraits& row : action_table) EXPECT_EQ(from_name<Action>(row.name), row.action) << row.name;
}

TEST(Actions, HaveATimeoutExactlyWhenTheyNeedAnExecutor) {
  for (const ActionTraits& row : action_table) EXPECT_EQ(row.default_timeout > 0s, disruptive(row.action)) << row.name;
}

TEST(Actions, NeverLoseDataWithoutNeedingAuthority) {
  for (const ActionTraits& row : action_table)
    EXPECT_TRUE(!loses_data(row.action) || disruptive(row.action)) << row.name;
}

}  // namespace
}  // namespace gpumend
