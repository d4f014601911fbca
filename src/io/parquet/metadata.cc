#include "io/parquet/metadata.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/little_endian.h"
#include "base/wording.h"
#include "io/limits.h"
#include "io/parquet/thrift.h"
#include "text/unicode.h"

namespace pentad::io::parquet {
namespace {

struct SchemaElement {
  enum Repetition { kRequired, kOptional, kRepeated };

  std::string name;
  std::optional<uint64_t> storage;
  uint64_t width = 0, repetition = kRequired, children = 0, scale = 0;
  Meaning meaning = Meaning::kNone;
};

void TakeConvertedType(int64_t type, SchemaElement& element) {
  using enum Meaning;
  constexpr Meaning kMeanings[] = {kText,      kMap,      kMap,      kList,     kText,
                                   kDecimal,   kDate,     kTime,     kTime,     kTimestamp,
                                   kTimestamp, kUnsigned, kUnsigned, kUnsigned, kUnsigned,
                                   kNone,      kNone,     kNone,     kNone,     kText};
  if (type < 0 || type >= std::ssize(kMeanings)) return;
  element.meaning = kMeanings[type];
  // Of each kind of time, milliseconds come before microseconds.
  if (element.meaning == kTime || element.meaning == kTimestamp)
    element.scale = type % 2 == 1 ? 3 : 6;
}

void ReadLogicalType(ThriftReader& thrift, SchemaElement& element) {
  using enum Meaning;
  constexpr Meaning kMeanings[] = {kNone, kText, kMap,       kList,   kText,     kDecimal,
                                   kDate, kTime, kTimestamp, kNone,   kUnsigned, kNone,
                                   kText, kNone, kUuid,      kFloat16};
  thrift.Struct([&](int64_t type) {
    const Meaning meaning = element.meaning =
        type > 0 && type < std::ssize(kMeanings) ? kMeanings[type] : kNone;
    thrift.Struct([&](int64_t field) {
      if (meaning == kDecimal && field == 1) element.scale = thrift.Size();
      if (meaning == kUnsigned && field == 2 && thrift.Boolean()) element.meaning = kNone;
      if ((meaning == kTime || meaning == kTimestamp) && field == 2) {
        thrift.Struct([&](int64_t unit) { element.scale = 3 * std::clamp<int64_t>(unit, 1, 3); });
      }
    });
  });
}

SchemaElement ReadSchemaElement(ThriftReader& thrift) {
  SchemaElement element;
  thrift.Struct([&](int64_t field) {
    if (field == 1) element.storage = thrift.Size();
    // Some writers give -1 where it does not apply.
    if (field == 2) element.width = std::max<int64_t>(0, thrift.Integer());
    if (field == 3) element.repetition = thrift.Size();
    if (field == 4) element.name = text::WithoutInvalidUtf8(thrift.Bytes());
    if (field == 5) element.children = thrift.Size();
    if (field == 6) TakeConvertedType(thrift.Integer(), element);
    if (field == 7 && element.meaning == Meaning::kDecimal) element.scale = thrift.Size();
    if (field == 10) ReadLogicalType(thrift, element);
  });
  if (element.name.size() > kMostFieldNameBytes) {
    throw InputError("a column's name is longer than the limit of {} bytes",
                     WithCommas(kMostFieldNameBytes));
  }
  return element;
}

Leaf LeafOf(const SchemaElement& element, const SchemaNode& node, const std::string& path) {
  constexpr size_t kWidths[] = {1, 4, 8, 12, 4, 8, 0};
  constexpr uint64_t kMostDecimalDigits = 76, kMostTimeDigits = 9;
  const uint64_t storage = element.storage.value_or(UINT64_MAX);
  const bool is_fixed = storage == std::size(kWidths);
  if (storage > std::size(kWidths) || (is_fixed && element.width == 0) ||
      element.scale >
          (element.meaning == Meaning::kDecimal ? kMostDecimalDigits : kMostTimeDigits)) {
    throw InputError("the column '{}' has no type that is known", path);
  }
  return {path,
          static_cast<Storage>(storage),
          is_fixed ? element.width : kWidths[storage],
          element.meaning,
          static_cast<int>(element.scale),
          node.definition,
          node.repetition};
}

// Early writers had no group around a list's element, so a repeated group may be the element
// itself.
void SettleForm(Meaning meaning, SchemaNode& group) {
  group.form = SchemaNode::kStruct;
  SchemaNode& child = group.children[0];
  if (group.children.size() != 1 || !child.repeats) return;
  if (meaning == Meaning::kMap && child.children.size() == 2) {
    group.form = SchemaNode::kMap;
  } else if (meaning == Meaning::kList) {
    group.form = SchemaNode::kWrapper;
    if (child.children.size() == 1 && !child.children[0].repeats && child.name != "array" &&
        child.name != group.name + "_tuple") {
      child.form = SchemaNode::kWrapper;
    }
  }
}

// The elements list the tree depth first. This takes the `count` children of `parent` from them.
void AddChildren(std::span<const SchemaElement>& elements, uint64_t count,
                 const std::string& prefix, size_t depth, SchemaNode& parent,
                 std::vector<Leaf>& leaves) {
  if (depth > kDeepestNesting)
    throw InputError("its columns are nested deeper than the limit of {}", kDeepestNesting);
  for (; count > 0; --count) {
    if (elements.empty()) throw InputError("its schema is damaged");
    const SchemaElement& element = elements.front();
    elements = elements.subspan(1);
    const bool repeats = element.repetition == SchemaElement::kRepeated;
    SchemaNode node = {
        .name = element.name,
        .repeats = repeats,
        .definition = parent.definition + (element.repetition != SchemaElement::kRequired),
        .repetition = parent.repetition + repeats,
        .first_leaf = leaves.size()};
    const std::string path = fmt::format("{:.200}", prefix + element.name);
    if (element.children == 0) {
      leaves.push_back(LeafOf(element, node, path));
    } else {
      AddChildren(elements, element.children, path + '.', depth + 1, node, leaves);
      SettleForm(element.meaning, node);
    }
    node.end_leaf = leaves.size();
    parent.children.push_back(std::move(node));
  }
}

Chunk ReadChunk(ThriftReader& thrift) {
  Chunk chunk;
  std::optional<uint64_t> data;
  int64_t dictionary = 0;
  thrift.Struct([&](int64_t field) {
    if (field == 1 && !thrift.Bytes().empty())
      throw InputError("it only describes other files. Give those");
    if (field != 3) return;
    thrift.Struct([&](int64_t inner) {
      if (inner == 4) chunk.codec = thrift.Integer();
      if (inner == 5) chunk.values = thrift.Size();
      if (inner == 9) data = thrift.Size();
      if (inner == 11) dictionary = thrift.Integer();
    });
  });
  if (!data) throw InputError("a column's metadata is damaged or encrypted");
  chunk.offset = dictionary > 0 ? std::min<uint64_t>(dictionary, *data) : *data;
  return chunk;
}

RowGroup ReadRowGroup(ThriftReader& thrift) {
  RowGroup group;
  thrift.Struct([&](int64_t field) {
    if (field == 1) thrift.List([&] { group.chunks.push_back(ReadChunk(thrift)); });
    if (field == 3) group.rows = thrift.Size();
  });
  return group;
}

std::string FooterBytes(const File& file) {
  constexpr uint64_t kTailBytes = 8;
  const uint64_t end = std::max(file.size(), kTailBytes) - kTailBytes;
  const std::string tail = ReadBytes(file, end, kTailBytes);
  const uint64_t size = FromLittleEndian<uint32_t>(tail);
  if (!tail.ends_with("PAR1") || size > end)
    throw InputError("its end is missing. Download or copy it again");
  if (size > kMostMetadataBytes)
    throw InputError("its footer is larger than the limit of {} MiB",
                     kMostMetadataBytes / kMebibyte);
  return ReadBytes(file, end - size, size);
}

PageHeader ParsePageHeader(ThriftReader& thrift) {
  constexpr int64_t kOfData = 5, kOfDictionary = 7, kOfDataV2 = 8, kRunLengths = 3;
  PageHeader page;
  thrift.Struct([&](int64_t field) {
    if (field == 1) page.type = thrift.Integer();
    if (field == 2) page.bytes = thrift.Size();
    if (field == 3) page.packed_bytes = thrift.Size();
    if (field == 4) page.checksum = static_cast<uint32_t>(thrift.Integer());
    if (field != kOfData && field != kOfDictionary && field != kOfDataV2) return;
    thrift.Struct([&](int64_t inner) {
      if (inner == 1) page.values = thrift.Size();
      if (inner == (field == kOfDataV2 ? 4 : 2)) page.encoding = thrift.Integer();
      if (field == kOfData && inner == 3)
        page.has_old_definitions = thrift.Integer() != kRunLengths;
      if (field == kOfData && inner == 4)
        page.has_old_repetitions = thrift.Integer() != kRunLengths;
      if (field == kOfDataV2 && inner == 5) page.definition_bytes = thrift.Size();
      if (field == kOfDataV2 && inner == 6) page.repetition_bytes = thrift.Size();
      if (field == kOfDataV2 && inner == 7) page.is_compressed = thrift.Boolean();
    });
  });
  return page;
}

}  // namespace

std::string ReadBytes(const File& file, uint64_t offset, uint64_t count) {
  const uint64_t size = file.size();
  if (offset > size || count > size - offset)
    throw InputError("it is damaged or truncated. Download or copy it again");
  std::string bytes(count, '\0');
  file.ReadAt(offset, bytes.data(), count);
  return bytes;
}

Footer ReadFooter(const File& file) {
  const std::string bytes = FooterBytes(file);
  ThriftReader thrift(bytes);
  std::vector<SchemaElement> elements;
  Footer footer;
  const auto add_element = [&] {
    if (elements.size() > kMostColumns)
      throw InputError("it has more than the limit of {} columns", WithCommas(kMostColumns));
    elements.push_back(ReadSchemaElement(thrift));
  };
  const auto add_group = [&] {
    if (RowGroup group = ReadRowGroup(thrift); group.rows > 0)
      footer.row_groups.push_back(std::move(group));
  };
  thrift.Struct([&](int64_t field) {
    if (field == 2) thrift.List(add_element);
    if (field == 4) thrift.List(add_group);
    if (field == 8) throw InputError("it is encrypted");
  });
  if (elements.size() < 2) throw InputError("it has no columns");
  std::span<const SchemaElement> rest = std::span(elements).subspan(1);
  AddChildren(rest, elements[0].children, "", 1, footer.root, footer.leaves);
  footer.root.form = SchemaNode::kStruct;
  const auto fits = [&](const RowGroup& group) {
    return group.chunks.size() == footer.leaves.size();
  };
  if (!rest.empty() || !std::ranges::all_of(footer.row_groups, fits))
    throw InputError("its schema is damaged");
  return footer;
}

// Its length is known only once it is parsed, and its statistics may hold whole values.
PageHeader ReadPageHeader(const File& file, uint64_t& offset) {
  const uint64_t most =
      std::min<uint64_t>(file.size() - std::min(offset, file.size()), kMostMetadataBytes);
  for (uint64_t count = 1024;; count *= 16) {
    const std::string bytes = ReadBytes(file, offset, std::min(count, most));
    ThriftReader thrift(bytes);
    try {
      const PageHeader page = ParsePageHeader(thrift);
      offset += bytes.size() - thrift.rest().size();
      return page;
    } catch (const InputError&) {
      if (count >= most) throw;
    }
  }
}

}  // namespace pentad::io::parquet
