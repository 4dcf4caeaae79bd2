#include "isobit/linalg.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "functions/registry.hpp"

namespace isobit::cli {
namespace {

/// Notes how many matrices have each status, unless all are fine.
void report(const Arguments& args, const Array& status, std::string_view singular) {
  const std::vector<std::uint8_t> values = status.to_vector<std::uint8_t>();
  const auto count = [&](MatrixStatus kind) { return std::ranges::count(values, static_cast<std::uint8_t>(kind)); };
  if (count(MatrixStatus::fine) == std::ssize(values)) return;
  args.note(fmt::format("of {} {}, {} fine, {} {}, {} not finite, {} ill-conditioned", values.size(),
                        values.size() == 1 ? "matrix" : "matrices", count(MatrixStatus::fine),
                        count(MatrixStatus::singular), singular, count(MatrixStatus::not_finite),
                        count(MatrixStatus::ill_conditioned)));
}

/// Gives the results, and last the status.
using Factorisation = std::vector<Array> (*)(const Arguments&);

std::vector<Array> listed(const WithStatus& result) { return {result.value, result.status}; }

void add_both_forms(std::vector<Function>& table, std::string_view name, std::string_view parameters,
                    Factorisation factorise) {
  const std::string_view singular = name == "cholesky" ? "not positive definite" : "singular";
  table.emplace_back(fmt::format("{}({})", name, parameters), Function::Body([=](const Arguments& args) {
                       std::vector<Array> results = factorise(args);
                       report(args, results.back(), singular);
                       results.pop_back();
                       return results.size() == 1 ? Value{results[0]} : tuple_of(results);
                     }));
  table.emplace_back(fmt::format("{}_with_status({})", name, parameters), Function::Body([=](const Arguments& args) {
                       const std::vector<Array> results = factorise(args);
                       report(args, results.back(), singular);
                       return tuple_of(results);
                     }));
}

}  // namespace

std::vector<Function> linalg_table() {
  std::vector<Function> table{
      {"matmul(a, b)", [](const Arguments& args) { return matmul(args.array("a"), args.array("b")); }}};
  add_both_forms(table, "det", "a", [](const Arguments& args) { return listed(det_with_status(args.array("a"))); });
  add_both_forms(table, "slogdet", "a", [](const Arguments& args) {
    const SignAndLogWithStatus result = slogdet_with_status(args.array("a"));
    return std::vector{result.sign, result.logabsdet, result.status};
  });
  add_both_forms(table, "solve", "a, b",
                 [](const Arguments& args) { return listed(solve_with_status(args.array("a"), args.array("b"))); });
  add_both_forms(table, "inv", "a", [](const Arguments& args) { return listed(inv_with_status(args.array("a"))); });
  add_both_forms(table, "cholesky", "a, *, upper=False", [](const Arguments& args) {
    return listed(cholesky_with_status(args.array("a"), args.boolean("upper")));
  });
  return table;
}

}  // namespace isobit::cli
