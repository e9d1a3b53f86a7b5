#include <algorithm>

#include "catalog/catalog.h"
#include "codec/yaml/document.h"

namespace gpumend {
namespace {

std::vector<Action> read_ladder(const yaml::Value& value, Verdict verdict) {
  std::vector<Action> ladder;
  for (const yaml::Value& item : value.items()) {
    const auto action = item.choice<Action>();
    if (!ladder.empty() && action <= ladder.back()) item.reject("rungs must go from the lightest to the heaviest");
    ladder.push_back(action);
  }
  const bool takes_out = std::ranges::any_of(ladder, takes_node_out);
  if (takes_out && verdict < Verdict::degraded) value.reject("only a degraded or faulty node may be taken out");
  if (takes_out && (!takes_node_out(ladder.front()) || ladder.back() != Action::ticket)) {
    value.reject("a ladder of repairs starts with a repair and ends in a ticket");
  }
  return ladder;
}

std::uint64_t read_bits(const yaml::Value& value) {
  std::uint64_t bits = 0;
  for (const yaml::Value& item : value.items()) {
    if (item.number() > 63) item.reject("bits count from 0 to 63");
    bits |= 1ULL << item.number();
  }
  return bits;
}

Condition read_condition(const yaml::Value& value, std::size_t group) {
  value.allow({"shift", "mask", "in", "bits", "only_bits"});
  Condition condition{.group = group};
  if (const auto shift = value.find("shift")) {
    if (shift->number() > 63) shift->reject("bits count from 0 to 63");
    condition.shift = static_cast<unsigned>(shift->number());
  }
  if (const auto mask = value.find("mask")) condition.mask = mask->number();
  if (const auto bits = value.find("bits")) condition.some_bits = read_bits(*bits);
  if (const auto bits = value.find("only_bits")) condition.only_bits = read_bits(*bits);
  if (const auto values = value.find("in")) {
    for (const yaml::Value& item : values->items()) condition.one_of.push_back(item.number());
  }
  return condition;
}

Pattern read_pattern(const yaml::Value& value) { return value.require(Pattern::compile(value.text())); }

// Expands "39-41 85" to 39, 40, 41 and 85.
std::vector<unsigned> read_numbers(std::string_view text, const yaml::Value& place) {
  std::vector<unsigned> numbers;
  for (const std::string_view range : split(text, ' ')) {
    const auto ends = split(range, '-');
    const auto first = to_number<std::uint16_t>(ends.front());
    const auto last = to_number<std::uint16_t>(ends.back());
    if (!first || !last || ends.size() > 2 || *last < *first) place.reject("expected codes, such as '39-41 85'");
    for (unsigned number = *first; number <= *last; ++number) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

// Reads signatures from every file first, so that any file may name any signature.
class CatalogReader {
 public:
  void read_signatures(const yaml::Value& top) {
    top.allow({"signatures", "xids", "unknown_xid", "sxids", "unknown_sxid", "messages", "program_messages",
               "job_messages", "dcgm_messages", "kernel_openings", "profiles", "limits", "conditions", "tests",
               "suites"});
    const auto all = top.find("signatures");
    if (!all) return;
    for (const auto& [name, value] : all->entries()) {
      if (!catalog_.signatures_.emplace(name, read_signature(name, value)).second) value.reject("defined twice");
    }
  }

  void read_references(const yaml::Value& top) {
    if (const auto all = top.find("signatures")) {
      for (const auto& [name, value] : all->entries()) {
        if (const auto escalates = value.find("escalates")) {
          catalog_.signatures_.at(name).escalation = read_escalation(*escalates);
        }
        if (const auto early = value.find("at_boot")) catalog_.signatures_.at(name).at_boot = signature_named(*early);
      }
    }
    read_codes(top, "xids", "unknown_xid", catalog_.xids_);
    read_codes(top, "sxids", "unknown_sxid", catalog_.sxids_);
    for (std::size_t log_origin = 0; log_origin < catalog_.messages_.size(); ++log_origin) {
      if (const auto messages = top.find(names_of(LogOrigin{}).at(log_origin))) {
        for (const yaml::Value& item : messages->items()) {
          catalog_.messages_.at(log_origin).entries.push_back(read_message(item));
        }
      }
    }
    if (const auto profiles = top.find("profiles")) {
      for (const auto& [name, value] : profiles->entries()) {
        catalog_.profiles_[name] = read_profile(name, value, catalog_.profiles_);
      }
    }
    read_thresholds(top, catalog_, ThresholdsSource::catalog, catalog_.thresholds_);
    if (const auto openings = top.find("kernel_openings")) {
      std::ranges::move(openings->texts(), std::back_inserter(catalog_.kernel_openings_));
    }
  }

  Result<Catalog> finish() {
    if (!catalog_.xids_.unknown.decoder || !catalog_.sxids_.unknown.decoder) {
      return fail("the catalog must say what an unknown code means, in 'unknown_xid' and 'unknown_sxid'");
    }
    return std::move(catalog_);
  }

 private:
  static Signature read_signature(const std::string& name, const yaml::Value& value) {
    value.allow({"title",    "explanation", "on_site", "rma",     "component", "verdict", "ladder",
                 "job_lost", "symptom",     "reach",   "state",   "escalates", "step",    "part",
                 "corrupts", "slows",       "outage",  "at_boot", "happened",  "remote"});
    Signature signature{.name = name,
                        .title = value.at("title").text(),
                        .explanation = value.at("explanation").text(),
                        .verdict = value.at("verdict").choice<Verdict>()};
    if (const auto each = value.find("on_site")) signature.on_site = each->text();
    if (const auto each = value.find("rma")) signature.rma = each->text();
    if (const auto each = value.find("step")) signature.step = each->text();
    if (const auto each = value.find("part")) signature.part = each->text();
    if (const auto each = value.find("corrupts")) signature.corrupts = each->boolean();
    if (const auto each = value.find("slows")) signature.slows = each->boolean();
    if (const auto each = value.find("outage")) signature.outage = each->boolean();
    if (const auto each = value.find("happened")) signature.happened = each->boolean();
    if (const auto each = value.find("remote")) signature.remote = each->boolean();
    if (const auto each = value.find("component")) signature.component = each->choice<ComponentKind>();
    if (const auto each = value.find("ladder")) signature.ladder = read_ladder(*each, signature.verdict);
    if (const auto each = value.find("job_lost")) signature.job_lost = each->boolean();
    if (const auto each = value.find("symptom")) signature.symptom = each->boolean();
    if (const auto each = value.find("reach")) signature.reach = each->choice<Reach>();
    if (const auto each = value.find("state")) signature.state = each->text();
    if (signature.verdict == Verdict::faulty && std::ranges::none_of(signature.ladder, takes_node_out)) {
      value.reject("a faulty node needs a ladder of repairs");
    }
    return signature;
  }

  [[nodiscard]] std::string signature_named(const yaml::Value& value) const {
    return value.require(catalog_.require(value.text()))->name;
  }

  [[nodiscard]] Escalation read_escalation(const yaml::Value& value) const {
    value.allow({"count", "within", "with", "to"});
    Escalation escalation{.to = signature_named(value.at("to"))};
    if (const auto count = value.find("count")) escalation.count = count->number();
    if (const auto within = value.find("within")) escalation.within = within->positive_duration();
    if (const auto with = value.find("with")) {
      for (const yaml::Value& item : with->items()) escalation.with.push_back(signature_named(item));
    }
    return escalation;
  }

  [[nodiscard]] MessageRules::Entry read_message(const yaml::Value& value) const {
    value.allow({"keys", "match", "signature", "source", "part", "announces"});
    MessageRules::Entry entry{.keys = value.at("keys").texts()};
    if (entry.keys.empty() ||
        std::ranges::any_of(entry.keys, [](const std::string& key) { return key.size() < shortest_keyword; }))
      value.reject(fmt::format("needs key words of {} characters or more", shortest_keyword));
    for (const std::string& key : entry.keys) entry.marks.push_back(MessageRules::mark_of(key));
    if (const auto each = value.find("match")) entry.pattern = read_pattern(*each);
    if (const auto each = value.find("source")) entry.source = each->text();
    if (const auto each = value.find("part")) entry.role = each->choice<JobRole>();
    if (const auto each = value.find("announces")) entry.announces = each->boolean();
    if (entry.source.empty() || value.find("signature")) entry.signature = signature_named(value.at("signature"));
    return entry;
  }

  [[nodiscard]] Rule read_rule(const yaml::Value& value, const std::optional<Pattern>& fields) const {
    value.allow({"when", "match", "where", "signature"});
    Rule rule{.when = value.at("when").text(), .signature = signature_named(value.at("signature"))};
    if (const auto match = value.find("match")) rule.pattern = read_pattern(*match);
    if (const auto where = value.find("where")) {
      for (const auto& [field, condition] : where->entries()) {
        const auto group = fields ? fields->group(field) : std::nullopt;
        if (!group) condition.reject("'fields' has no group of this name");
        rule.conditions.push_back(read_condition(condition, *group));
      }
    }
    return rule;
  }

  [[nodiscard]] std::shared_ptr<const Decoder> read_decoder(const yaml::Value& value) const {
    Decoder decoder{.otherwise = signature_named(value.at("signature"))};
    if (const auto fields = value.find("fields")) decoder.fields = read_pattern(*fields);
    if (const auto rules = value.find("rules")) {
      for (const yaml::Value& item : rules->items()) decoder.rules.push_back(read_rule(item, decoder.fields));
    }
    return std::make_shared<const Decoder>(std::move(decoder));
  }

  void read_codes(const yaml::Value& top, std::string_view key, std::string_view unknown_key,
                  Catalog::CodeTable& table) const {
    if (const auto unknown = top.find(unknown_key)) {
      unknown->allow({"signature", "fields", "rules"});
      table.unknown.decoder = read_decoder(*unknown);
    }
    const auto entries = top.find(key);
    if (!entries) return;
    for (const yaml::Value& entry : entries->items()) {
      entry.allow({"codes", "signature", "fields", "rules"});
      const auto decoder = read_decoder(entry);
      for (const auto& [numbers, meaning] : entry.at("codes").entries()) {
        for (const unsigned number : read_numbers(numbers, meaning)) {
          if (!table.known.emplace(number, Code{meaning.text(), decoder}).second) {
            meaning.reject(fmt::format("code {} is listed twice", number));
          }
        }
      }
    }
  }

  Catalog catalog_;
};

Result<Catalog> Catalog::parse(std::span<const TextFile> files) {
  CatalogReader reader;
  std::vector<yaml::Value> tops;
  for (const TextFile& file : files) {
    const auto read = yaml::read(file, [&](const yaml::Value& top) {
      reader.read_signatures(top);
      tops.push_back(top);
    });
    if (!read) return failure(read);
  }
  for (const yaml::Value& top : tops) {
    if (const auto read = yaml::attempt([&] { reader.read_references(top); }); !read) return failure(read);
  }
  return reader.finish();
}

}  // namespace gpumend
