#include "inventory/csv.h"

#include "support/support.h"

namespace gpumend {
namespace {

Result<Inventory> inventory_from(const std::string& text) { return parse_inventory({"fleet.csv", text}); }

TEST(InventoryTable, ReadsAsTheCleanOneHoweverASpreadsheetSavedIt) {
  const std::string clean = "node,hall,rack,power_feed\na01,H1,A,p1\na02,H1,A,p1\n";
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  for (const std::string& text : {
           "\ufeff" + clean,
           utf16,
           std::string("sep=;\r\nNode;HALL;Rack;Power Feed\r\na01;H1;A;p1\r\n;;;\r\n\r\na02;H1;A;p1"),
           std::string("Nodes,,,\nexported today\n\n") + clean,
           std::string("\"Hostname\"\t\"hall\"\track\tpower-feed\t\n a01 \t\"H1\"\tA\u00a0\tp1\t\ra02\tH1\tA\tp1\t\r"),
           std::string("node,hall,rack,power_feed\na[01-02],H1,A,p1\n"),
           std::string("node,hall,rack,power_feed\na[01,02],H1,A,p1\n"),
           std::string("rack,node,hall,power\nA,\"a01,a02\",H1,p1\n"),
           clean + clean,
           std::string("Host,Data Hall,Rack ID,PDU\na[01-02],H1,A,p1\n"),
           clean + "Total,,2,\n",
       }) {
    EXPECT_TRUE(must(inventory_from(text)) == must(inventory_from(clean))) << text;
  }
  EXPECT_EQ(must(inventory_from(clean)).at(node_named("a02")).power_feed, "p1");
}

TEST(InventoryTable, KeepsOtherColumnsAsLabels) {
  const Placement row =
      must(inventory_from("node,gpus,spare,Service Tier\nn1,4.0,Yes,\"caf\u00e9, \"\"gold\"\"\"")).begin()->second;
  EXPECT_EQ(row.gpus, 4U);
  EXPECT_TRUE(row.spare);
  EXPECT_EQ(row.labels.at("service_tier"), "caf\u00e9, \"gold\"");
}

TEST(InventoryTable, ReadsBackWhatIsWritten) {
  const Inventory rows = must(inventory_from("node,rack,gpus,spare,tier\nn1,\"A;1\",4,yes,\"a, \"\"b\"\"\"\nn2,,,,"));
  const std::vector<Placement> listed{rows.begin()->second, rows.rbegin()->second};
  EXPECT_TRUE(must(inventory_from(write_inventory(listed))) == rows);
}

TEST(InventoryTable, MakesNoFailureDomainOfAPlaceholder) {
  const Placement row = must(inventory_from("node,rack,switch,slot\nn1,-,N/A,3.0")).begin()->second;
  EXPECT_EQ(row.location.rack + row.network_switch + row.location.slot, "3");
}

TEST(InventoryTable, NamesTheRowAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "it is empty"},
      {"a,b", "no row names the columns"},
      {"node,rack\n", "lists no nodes"},
      {"node,rak\nn1,A", "row 1: the column 'rak' is not known; did you mean 'rack'?"},
      {"node,rack,Rack\nn1,A,B", "row 1: the column 'rack' is there twice"},
      {"node,rack\n\nn1,A\nn1,B", "row 4: n1 is listed twice"},
      {"node,rack\nn1,A\nn2,a", "row 3: rack: 'a' is spelt 'A' in the row of n1"},
      {"node,rack\n,A", "row 2: the node is missing"},
      {"node,rack\nn1,A,x", "row 2: 'x' is in a column with no heading"},
      {"node,rack\nn1;A", "row 2: 'n1;A' is one cell"},
      {"node,rack\nn1,\"A\nn2,B", "row 2: a quote is not closed"},
      {"node,rack\nn[4-1],A", "row 2: '4-1' is not a range"},
      {"node,rack\nn[0-9999][0-9999],A", "more than 200000"},
      {"node,rack\n=cmd(),A", "row 2: '=cmd()' is not a node name"},
      {"node,rack\n#REF!,A", "row 2: '#REF!' is a spreadsheet's error"},
      {"node,rack\nn1,\x1b[1mA", "row 2: a cell has a control character"},
      {"node,gpus\nn1,1.5", "row 2: gpus: '1.5'"},
      {"node,spare\nn1,maybe", "row 2: spare: 'maybe'"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(inventory_from(text)), HasSubstr(message));
}

TEST(HostLists, ExpandAsSlurmsDo) {
  std::vector<std::string> names;
  for (const NodeName& each : must(expand_hosts("r[1-2]n[09-10],x"))) names.push_back(each.str());
  EXPECT_THAT(names, ElementsAre("r1n09", "r1n10", "r2n09", "r2n10", "x"));
}

}  // namespace
}  // namespace gpumend
