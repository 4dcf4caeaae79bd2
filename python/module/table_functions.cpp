#include "call.hpp"
#include "isobit/table.hpp"
#include "queue_names.hpp"

namespace isobit::python {
namespace {

using FilePath = std::filesystem::path;
using Name = std::string_view;

using SharedResult = std::shared_ptr<const QueryResult>;

constexpr const char* stream_capsule = "arrow_array_stream";

Value describe(const Column& column) {
  const Value values = column.type == ColumnType::floating ? Value(column.floats)
                       : column.type == ColumnType::text   ? Value(column.texts)
                                                           : Value(column.integers);
  return tuple(
      {column.name, column_type_name(column.type), values, column.missing, column.detail.scale, column.detail.zone});
}

ArrowArrayStream* stream_in(nb::handle capsule) {
  const Locked gil;
  if (PyCapsule_IsValid(capsule.ptr(), stream_capsule) == 0)
    raise_named(PyExc_TypeError, "__arrow_c_stream__ did not give the capsule of an Arrow stream");
  return static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), stream_capsule));
}

/// Of a table or a result.
nb::object arrow_stream(Arguments arguments) {
  const auto source = Call("arrow_stream", arguments, 1).next<Handle>();
  auto* stream = new ArrowArrayStream{};
  nb::capsule capsule(stream, stream_capsule, [](void* pointer) noexcept {
    const std::unique_ptr<ArrowArrayStream> own(static_cast<ArrowArrayStream*>(pointer));
    if (own->release != nullptr) own->release(own.get());
  });
  if (const auto* table = std::any_cast<Table>(&source.object)) {
    table->to_arrow(stream);
  } else {
    to_arrow(source.as<SharedResult>(), stream);
  }
  return capsule;
}

void add_table_sources(nb::module_& m) {
  define(m, "open_table",
         [](const FilePath& path, const Device& device, std::uint64_t memory, const Progress& progress) {
           return Handle{Table::open(path, device, {memory, progress})};
         });
  define(m, "table_from_csv",
         [](const FilePath& path, const CsvOptions& options, const Device& device, std::uint64_t memory,
            const Progress& progress) { return Handle{Table::from_csv(path, options, device, {memory, progress})}; });
  define(m, "table_from_columns", [](const std::vector<Column>& columns, const Device& device, std::uint64_t memory) {
    return Handle{Table::from_columns(columns, device, {.memory_bytes = memory})};
  });
  define(m, "table_from_arrays",
         [](const std::vector<std::string>& names, const std::vector<Array>& values,
            const std::vector<std::optional<Array>>& missing, std::uint64_t memory) {
           std::vector<NamedArray> columns;
           columns.reserve(names.size());
           for (std::size_t k = 0; k < names.size(); ++k) columns.push_back({names[k], values.at(k), missing.at(k)});
           return Handle{Table::from_arrays(columns, {.memory_bytes = memory})};
         });
  define(m, "pack",
         [](const FilePath& csv, const FilePath& output, const CsvOptions& options, const Progress& progress) {
           pack(csv, output, options, progress);
           return Value();
         });
  define(m, "table_from_arrow",
         [](nb::handle stream, const Device& device, std::uint64_t memory, const Progress& progress) {
           return Handle{Table::from_arrow(stream_in(stream), device, {memory, progress})};
         });
  define(m, "pack_arrow", [](nb::handle stream, const FilePath& output, const Progress& progress) {
    pack(stream_in(stream), output, progress);
    return Value();
  });
  define(m, "check_sql", [](Name sql) {
    check_sql(sql);
    return Value();
  });
  define(m, "is_table_file", is_table_file);
}

void add_table_methods(nb::module_& m) {
  define(m, "table_facts", [](const Handle& handle) {
    const auto& table = handle.as<Table>();
    return tuple({name_of(table.device()), table.rows(), table.blocks(), table.bytes(),
                  each(table.columns(), [](const TableColumn& column) {
                    return tuple(
                        {column.name, column_type_name(column.type), column.missing, column.bytes, column.encodings});
                  })});
  });
  define(m, "table_resident_bytes", [](const Handle& table) { return table.as<Table>().resident_bytes(); });
  define(m, "table_column", [](const Handle& table, Name name, const std::optional<Scalar>& fill) {
    return table.as<Table>().column(name, fill);
  });
  define(m, "table_missing", [](const Handle& table, Name name) { return table.as<Table>().missing(name); });
  define(m, "table_dictionary", [](const Handle& table, Name name) { return table.as<Table>().dictionary(name); });
  define(m, "table_entropy", [](const Handle& table, Name name) { return table.as<Table>().entropy(name); });
  define(m, "table_save", [](const Handle& table, const FilePath& path, const Progress& progress) {
    table.as<Table>().save(path, progress);
    return Value();
  });
  define(m, "table_save_csv", [](const Handle& table, const FilePath& path, const Progress& progress) {
    table.as<Table>().save_csv(path, progress);
    return Value();
  });
  define(m, "table_query", [](const Handle& table, Name sql) {
    const auto result = std::make_shared<const QueryResult>(table.as<Table>().query(sql));
    return tuple(
        {Handle{result}, result->rows, each(result->columns, [](const Column& column) { return column.name; })});
  });
  define(m, "result_column",
         [](const Handle& result, std::uint64_t k) { return describe(result.as<SharedResult>()->columns.at(k)); });
  define_direct(m, "arrow_stream", arrow_stream);
  define(m, "result_to_csv", [](const Handle& result, bool guard_formulas) {
    std::vector<std::string> notes;
    const std::string text =
        to_csv(*result.as<SharedResult>(), guard_formulas, [&](std::string_view note) { notes.emplace_back(note); });
    return tuple({text, notes});
  });
}

}  // namespace

/// From (name, type, values, missing, scale, zone).
Column Call::read(nb::handle object, As<Column>) {
  const auto field = [&]<class T>(int index, T& value) { value = read(nb::object(object[index]), As<T>()); };
  Column column;
  field(0, column.name);
  column.type = column_type_from_name(read(nb::object(object[1]), As<std::string>())).value();
  if (column.type == ColumnType::floating) {
    field(2, column.floats);
  } else if (column.type == ColumnType::text) {
    field(2, column.texts);
  } else {
    field(2, column.integers);
  }
  for (const bool is_null : read(nb::object(object[3]), As<std::vector<bool>>())) column.missing.push_back(is_null);
  field(4, column.detail.scale);
  field(5, column.detail.zone);
  return column;
}

void add_table_functions(nb::module_& module) {
  add_table_sources(module);
  add_table_methods(module);
}

}  // namespace isobit::python
