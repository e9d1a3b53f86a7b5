// Inventories as other tools and people write them. The files in exports/ are made up, in those tools' layouts.

#include <fstream>
#include <random>
#include <sstream>

#include "inventory/checks.h"
#include "inventory/csv.h"
#include "support/support.h"

namespace gpumend {
namespace {

Result<InventoryTable> table_from(const std::string& text) { return read_inventory_table({"t", text}); }

Result<InventoryTable> exported(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(PROJECT_FOLDER "/tests/inventory/exports/" + name).rdbuf();
  return table_from(text.str());
}

Placement row_in(const Result<InventoryTable>& table, std::string_view node) {
  return must(table).nodes.at(node_named(node));
}

TEST(InventoryExports, SinfoGivesItsNodeListAndNotItsCount) {
  for (const char* name : {"sinfo-bars.txt", "sinfo-plain.txt"}) {
    const auto table = exported(name);
    EXPECT_EQ(must(table).nodes.size(), 10U);
    EXPECT_EQ(row_in(table, "gpu08").partition, "train");
    EXPECT_EQ(row_in(table, "gpu09").partition, "infer");
  }
  EXPECT_EQ(row_in(exported("sinfo-N.csv"), "gpu01").partition, "train");
  EXPECT_THAT(error_of(exported("sinfo-two-partitions.csv")),
              HasSubstr("row 3: gpu01 is listed twice, with 'train' and 'debug' in the column 'partition'"));
}

TEST(InventoryExports, SinfoGivesItsGpusAndSkipsAnEmptyPartition) {
  const auto table = table_from(
      "Tue Mar 10 14:02:11 2026\nPARTITION NODES GRES NODELIST \ndebug 0 (null) \n"
      "a 2 gpu:h100:4(S:0,1),nvme:1 n1,n2 \nb 1 (null) n3\n");
  EXPECT_EQ(row_in(table, "n2").gpus, 4U);
  EXPECT_EQ(row_in(table, "n3").gpus, 8U);
}

TEST(InventoryExports, ASpreadsheetsOwnHeadingsFillTheirFields) {
  const auto table = exported("excel-headings.csv");
  const Placement row = row_in(table, "gpu01");
  EXPECT_EQ(row.gpus, 4U);
  EXPECT_THAT(
      (std::vector{row.location.rack, row.location.slot, row.network_switch, row.power_feed, row.model, row.bmc}),
      ElementsAre("A", "1", "leaf-a", "pdu-1", "H100", "10.0.0.1"));
  EXPECT_EQ(row.labels.at("gpu_model"), "H100") << "an override may name it";
  EXPECT_THAT(must(table).notes.front(), HasSubstr("'GPU Count' as gpus"));
}

TEST(InventoryExports, NetBoxsLocationsKeepRacksOfOneNameApart) {
  const auto table = exported("netbox-view.csv");
  EXPECT_EQ(row_in(table, "gpu01").location.hall, "Hall 1");
  EXPECT_EQ(row_in(table, "gpu02").location.hall, "Hall 2");
  EXPECT_EQ(row_in(table, "gpu02").model, "DGX H100");
  EXPECT_EQ(row_in(table, "gpu02").bmc, "");
  EXPECT_EQ(row_in(table_from("Name,OOB IP\nn1,10.1.0.7/24"), "n1").bmc, "10.1.0.7");
}

TEST(InventoryExports, TheNotesSayWhatIsALabelAndWhatIsAssumed) {
  EXPECT_THAT(
      must(exported("cpus-col.csv")).notes,
      ElementsAre("Columns read: node, rack.", HasSubstr("labels, which only policy overrides use: 'CPUs' as cpus"),
                  HasSubstr("each node is taken to have 8")));
  EXPECT_THAT(must(table_from("Fleet\nrack,node\n#3,n1\nA,n2\nTotal,2")).notes.back(), HasSubstr("sums: 1, 3, 5."));
}

TEST(InventoryExports, WhatIsInDoubtIsRefusedWithItsColumn) {
  EXPECT_THAT(error_of(exported("excel-merged.csv")), HasSubstr("row 3: the column 'hall' is empty here"));
  const std::pair<const char*, const char*> cases[] = {
      {"node,rack\nn1,A\nn2,\nn3,B\nn4,", "row 3: the column 'rack' is empty here"},
      {"node,hall,rack\nn[1-8],H1,A\nm[1-8],,B", "row 3: the column 'hall' is empty here"},
      {"node,hall\nn1,H1\nn2,\nn3,H1\nn4,", "row 3: the column 'hall' is empty here"},
      {"PARTITION|NODES\ntrain|8", "the column 'NODES' has the number 8"},
      {"Node,Name\n1,gpu01", "the column 'Node' has the number 1"},
      {"node,GPUs installed\nn1,4", "the column 'GPUs installed' may be meant for 'gpus'"},
      {"node,PDU A,PDU B\nn1,p1,p2", "the column 'PDU A' may be meant for 'power_feed'"},
      {"node,ToR,Leaf Switch\nn1,a,b", "the columns 'ToR' and 'Leaf Switch' could both be 'switch'"},
      {"Name,Site,Rack\nn1,DC1,R1\nn2,DC2,R1", "the column 'site' has them in 'DC1' and 'DC2'"},
      {"Hostname,Row,Rack\nn1,A,1\nn2,B,1", "the column 'row' has them in 'A' and 'B'"},
      {"Hostname,Floor,Rack\nn1,1,R1\nn2,2,R1", "the column 'floor' has them in '1' and '2'"},
      {"node,rack,gpus\nn1,A,4\nn2,A,\nn3,A,", "row 3: the column 'gpus' is empty here"},
      {"node,rack,switch\nn1,A,leaf-a\nn2,A,\nn3,A,", "row 3: the column 'switch' is empty here"},
      {"node,bmc\nn1,10.0.0.010", "bmc: '10.0.0.010' is not an address"},
      {"node,bmc\nn1,10.0.0.1\nn2,10.0.0.1:443", "n1 and n2 cannot both have"},
      {"node,partition\nn1,\"a,b\"", "partition: 'a,b' is several"},
      {"node,rack\nn1,A\nnode,hall,rack\nn2,H,B", "row 3: a second table"},
      {"node,hall,rack\nn2,H,B\nnode,rack\nn1,A", "row 3: a second table"},
      {"node,rack\nn1,\"A\nn2,\"B\"\n", "row 2: a quote is not closed"},
      {"NODELIST REASON\nn1 bad disk", "row 2: it has 3 words"},
      {"node,hall\nn1,Z\u00fcrich\nn2,Gen\xe8ve", "t: line 3: this is not UTF-8"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(table_from(text)), HasSubstr(message)) << text;
}

TEST(InventoryExports, WhatIsPlainlyMeantIsAccepted) {
  for (const char* text :
       {"node,label:GPUs installed\nn1,4", "node,gpus,GPUs installed\nn1,8,4", "node,GPU Memory,GPU Pool\nn1,80,a",
        "node,Switch Port,BMC MAC\nn1,1,aa", "node,rack\nn1,A\nn2,-\nn3,-", "node,rack\nn[1,4],A\nn2,\nn3,",
        "node,partition\nn1,a\nn2,\nn3,", "node,name\nn1,Alice", "node,rack,hypervisor\nh1,A,\nn1,,h1\nn2,,h1",
        "node,bmc\nn1,[fd00::1]:443\nn2,2001:db8::1"}) {
    EXPECT_EQ(row_in(table_from(text), "n1").gpus, 8U) << text;
  }
}

TEST(InventoryExports, EmptyCellsThatMayBeMeantAreAcceptedAndNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"node,tier\nn1,gold\nn2,\nn3,silver\nn4,", "'tier' in row 3"},
      {"node,model\nn1,h100\nn2,\nn3,", "'model' in row 3"},
      {"node,partition\nn1,infer\nn2,\nn3,", "'partition' in row 3"},
      {"node,rack,switch\nn1,A,leaf-a\nlogin1,A,\nlogin2,A,", "'switch' in row 3"},
      {"node,partition\ngpu[01-08],train\nspare1,\ngpu[09-16],infer\nspare2,", "'partition' in row 3"},
      {"node,partition,spare\nn1,train,\nn2,,yes\nn3,infer,\nn4,,yes", "'partition' in row 3"},
      {"node,gpus\nn1,8\nn2,\nn3,", "taken to have 8: 3, 4."},
      {"node,gpus\nn1,0\nn2,\nn3,", "taken to have 8: 3, 4."},
      {"NODELIST|GRES\ncpu1|(null)\nn1|gpu:4\nn2|nvme:1\nn3|gpu:1g.10gb:28", "taken to have 8: 2, 4, 5."},
  };
  for (const auto& [text, note] : cases) EXPECT_THAT(must(table_from(text)).notes, Contains(HasSubstr(note))) << text;
  EXPECT_EQ(row_in(table_from("NODELIST|GRES\nn1|gpu:1g.10gb:28"), "n1").gpus, 8U);
}

TEST(InventoryExports, ASumIsNoNodeAndACountsHeadingIsNoComment) {
  for (const char* text : {"rack,node,gpus\nA,n1,4\n,Total,4", "node,gpus\nn1,4\nSubtotal:,4\nSum,4",
                           "# GPUs,node\n4,n1", "# rack,node,gpus\nnode,gpus\nn1,4"}) {
    EXPECT_EQ(must(table_from(text)).nodes.size(), 1U) << text;
    EXPECT_EQ(row_in(table_from(text), "n1").gpus, 4U) << text;
  }
}

TEST(InventoryLimits, AreCheckedBeforeAnyRowIsExpanded) {
  std::string headings = "node";
  std::string row = "gpu[1-199999]";
  for (int i = 0; i < 99; ++i) {
    headings += fmt::format(",l{}", i);
    row += ",x";
  }
  EXPECT_THAT(error_of(table_from(headings + "\n" + row)), HasSubstr("more than 2000000 labels"));
  const std::string wide(200, 'x');
  EXPECT_THAT(error_of(table_from(fmt::format("node,{0}\ngpu[1-199999],{0}", wide))), HasSubstr("more than 64 MiB"));
  EXPECT_THAT(error_of(table_from(fmt::format("node,{}x\nn1,a", wide))), HasSubstr("longer than 200 bytes"));
  // The bad name in the first row would be found by expanding it.
  EXPECT_THAT(error_of(table_from("node\n=[1-150000]\nb[1-150000]")), HasSubstr("row 3: there are more than 200000"));
  EXPECT_THAT(error_of(table_from("node\nn1" + std::string(20'000, ','))), HasSubstr("more than 16384 cells"));
}

TEST(InventoryLimits, HoldForTwoImportsTogether) {
  Inventory present;
  for (const NodeName& node : must(expand_hosts("a[1-200000]")))
    present.emplace_hint(present.end(), node, Placement{node});
  EXPECT_THAT(error_of(check_merged(present, must(table_from("node\nb1")).nodes)), HasSubstr("more than 200000 nodes"));
}

TEST(InventoryImports, TwoAreAcceptedExactlyWhenOneFileOfBothIs) {
  std::mt19937 random(1);
  const auto one_of = [&](const std::vector<std::string>& all) { return all[random() % all.size()]; };
  const auto row = [&](const std::string& node) {
    return fmt::format("{},{},{},{}\n", node, one_of({"RackA", "racka", "B"}), one_of({"b1", "B1", "b2", "b3", "-"}),
                       one_of({"DC1", "DC2"}));
  };
  const std::string header = "node,rack,bmc,site\n";
  int refused = 0;
  for (int round = 0; round < 200; ++round) {
    const std::string first = header + row("n1");
    const std::string second = row(one_of({"n2", "n3", "N1"}));
    const bool merges =
        check_merged(must(table_from(first)).nodes, must(table_from(header + second)).nodes).has_value();
    ASSERT_EQ(merges, table_from(first + second).has_value()) << first << second;
    refused += merges ? 0 : 1;
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(20), testing::Lt(180)));
}

TEST(InventoryImports, OneHostOrBmcUnderTwoSpellingsIsRefused) {
  for (const char* text : {"node,hypervisor\na,Host1\nb,host1", "node,hypervisor\nhost1,-\na,Host1"})
    EXPECT_THAT(error_of(table_from(text)), HasSubstr("use one spelling")) << text;
  for (const char* text : {"node,bmc\na,[fd00::1]\nb,[FD00:0::1]:443", "node,bmc\na,fd00::1\nb,[fd00::0001]"})
    EXPECT_THAT(error_of(table_from(text)), HasSubstr("cannot both have")) << text;
}

TEST(InventoryImports, ARowMayContradictTheOneThatItReplaces) {
  must(check_merged(must(table_from("node,rack,bmc\nn1,RackA,b1")).nodes,
                    must(table_from("node,rack,bmc\nn1,racka,b2\nn2,racka,b1")).nodes));
}

}  // namespace
}  // namespace gpumend
