#include <numeric>

#include "support/raw_bits.hpp"

namespace isobit::test {
namespace {

IB_SUITE_ON_EVERY_DEVICE(Indexing);

TEST_P(Indexing, TakesAndPutsEveryTypeAlongAMiddleAxis) {
  const Integers chosen{4, -1, 0, 2, -5, 2};
  const Array indices = from_host(chosen, {2, 3}, device());
  for (const DType dtype : all_dtypes) {
    SCOPED_TRACE(dtype_name(dtype));
    const Bits old_values = random_elements(dtype, 3 * 5 * 7);
    const Bits new_values = random_elements(dtype, 3 * 6 * 7, 2);
    Bits taken;
    Bits replaced = old_values;
    for (std::size_t at = 0; at < new_values.size(); ++at) {
      const std::size_t source = (at / 42 * 5 + (chosen[at / 7 % 6] + 5) % 5) * 7 + at % 7;
      taken.push_back(old_values[source]);
      replaced[source] = new_values[at];
    }
    const Array a = from_elements(old_values, {3, 5, 7}, dtype, device());
    EXPECT_EQ(take(a, indices, -2).shape(), (Shape{3, 2, 3, 7}));
    EXPECT_EQ(elements_of(take(a, indices, 1)), taken);
    EXPECT_EQ(elements_of(put(a, indices, from_elements(new_values, {3, 2, 3, 7}, dtype, device()), 1)), replaced);
    EXPECT_EQ(elements_of(a), old_values);
  }
}

TEST_P(Indexing, TakesFromFlattenedViewsAndEmptyArrays) {
  const Array a = from_host(Integers{0, 1, 2, 3, 4, 5}, {2, 3}, device());
  const Array indices = from_host(Integers{1, -1}, device());
  EXPECT_BITS(take(transpose(a), indices), std::int64_t, 3, 5);
  EXPECT_BITS(take(slice(a, {1}), indices), std::int64_t, 4, 5);
  EXPECT_EQ(take(a, slice(indices, {0}), 1).shape(), Shape{2});
  EXPECT_EQ(take(a, zeros({0}, DType::i8, device()), 0).shape(), (Shape{0, 3}));
  EXPECT_EQ(take(zeros({0, 3}, DType::f32, device()), indices, 1).shape(), (Shape{0, 2}));
}

/// A view with reversed, stepped and exchanged axes, of which some are short and some cross several tiles.
Array random_view(Random& random, DType dtype, const Device& device) {
  Shape shape(pick(random, 1, 4));
  std::vector<Index> steps;
  for (std::int64_t& length : shape) {
    length = pick(random, 1, 4);
    steps.emplace_back(Slice{.step = std::array{1, 1, -1, 2}.at(random() % 4)});
  }
  shape[random() % shape.size()] = pick(random, 1, 150);
  shape[random() % shape.size()] = pick(random, 1, shape.size() == 1 ? 40000 : 150);
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  const Array whole = from_elements(random_elements(dtype, element_count(shape)), shape, dtype, device);
  return transpose(slice(whole, steps), order);
}

TEST_P(Indexing, TakesPutsAndCopiesRandomViews) {
  Random random(8);
  for (int round = 0; round < (compiles_slowly() ? 12 : 150); ++round) {
    const Array view =
        random_view(random, std::array{DType::u8, DType::u16, DType::u32, DType::u64}.at(round % 4), device());
    SCOPED_TRACE(shape_text(view.shape()));
    const Bits elements = elements_of(view.to(Device::cpu()));
    EXPECT_EQ(elements_of(concatenate({view})), elements);

    const int axis = pick(random, 0, view.ndim() - 1);
    const std::int64_t length = view.shape()[axis];
    const std::int64_t inner = row_major_strides(view.shape())[axis];
    Integers chosen(pick(random, 1, static_cast<int>(length) + 3));
    for (std::int64_t& index : chosen) index = static_cast<std::int64_t>(random() % (2 * length)) - length;
    Shape shape = view.shape();
    shape[axis] = std::ssize(chosen);
    const Bits values = random_elements(view.dtype(), element_count(shape), 2);
    Bits taken;
    Bits replaced = elements;
    for (std::int64_t at = 0; at < std::ssize(values); ++at) {
      const std::int64_t row = (chosen[at / inner % shape[axis]] + length) % length;
      const std::int64_t place = (at / inner / shape[axis] * length + row) * inner + at % inner;
      taken.push_back(elements[place]);
      replaced[place] = values[at];
    }
    const Array indices = from_host(chosen, device());
    EXPECT_EQ(elements_of(take(view, indices, axis)), taken);
    EXPECT_EQ(elements_of(put(view, indices, from_elements(values, shape, view.dtype(), device()), axis)), replaced);
  }
}

TEST_P(Indexing, TakesAFewRowsOfALazyArrayWithoutTheRest) {
  const Array row = from_host(std::vector<float>{1, 2, 3}, device());
  const auto of_shape = [&](std::int64_t rows) {
    const Array draws = uniform(Key(5), {rows, 3}, DType::f32, {}, device());
    return draws * row + reshape(arange(rows, DType::f32, device()), {rows, 1});
  };
  const Array indices = from_host(Integers{7, 0, 7, 31}, device());
  EXPECT_EQ(elements_of(take(of_shape(1LL << 40), indices, 0)), elements_of(take(eval(of_shape(32)), indices, 0)));
  EXPECT_ERROR(take(of_shape(31), indices, 0), IndexError, "index 31 at position 3");
  EXPECT_BITS(take(broadcast_to(row, {1LL << 40, 3}), slice(indices, {0}), 0), float, 1, 2, 3);
}

TEST_P(Indexing, SeveralIndexArraysReadAViewWhereItLies) {
  const Array a = from_host(Integers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, {2, 2, 3}, device());
  const Array view = transpose(slice(a, {Slice{.step = -1}, Slice{}, Slice{.step = -2}}));
  const Array first = from_host(Integers{0, -1, 1}, device());
  const Array last = from_host(Integers{1, 1, 0}, device());
  EXPECT_BITS(subscript(view, {first, Slice{}, last}), std::int64_t, 2, 5, 0, 3, 6, 9);
  EXPECT_BITS(subscript(view + 1, {Slice{}, first, last}), std::int64_t, 3, 6, 12, 1, 4, 10);
  EXPECT_ERROR(subscript(view, {first, last + 1}), IndexError, "index 2 at position 0");
}

TEST_P(Indexing, ListsMarksOfAnyDensity) {
  Random random(6);
  for (const int percent : {0, 1, 50, 100}) {
    std::vector<std::uint8_t> marks(70'003);
    Integers expected;
    for (std::int64_t at = 1; at < std::ssize(marks); ++at) {
      marks[at] = pick(random, 0, 99) < percent ? 3 : 0;
      if (marks[at] != 0) expected.push_back(at - 1);
    }
    const Array mask = eval(from_host(marks, device()) != 0);
    EXPECT_TRUE(has_bits(flatnonzero(slice(mask, {Slice{.start = 1}})), expected)) << percent;
  }
}

TEST_P(Indexing, NamesTheFirstIndexOutOfRange) {
  const Array a = from_host(std::vector<float>(10), device());
  EXPECT_ERROR(take(a, from_host(Integers{0, -10, 9, 12, -11}, device())), IndexError,
               "take: index 12 at position 3 is out of range for size 10");
  EXPECT_ERROR(put(a, from_host(Integers{0, -11, 10}, device()), 1), IndexError, "put: index -11 at position 1 ");
  EXPECT_ERROR(take(a, from_host(Integers{0, 0, INT64_MIN}, device())), IndexError, "-9223372036854775808 at");
  EXPECT_ERROR(take(a, from_host(Bits{1, 2, UINT64_MAX}, device())), IndexError, "18446744073709551615 at position 2");
  EXPECT_ERROR(take(slice(a, {Slice{.stop = 0}}), from_host(Integers{0, 0, 0}, device())), IndexError, "for size 0");
  Integers many(200001);
  many[150000] = many[199999] = 10;
  EXPECT_ERROR(take(a, from_host(many, device())), IndexError, "at position 150000 ");
}

TEST_P(Indexing, TheLastDuplicateWins) {
  const Array stored = put(zeros({4}, DType::f32, device()), from_host(Integers{0, 1, 2, 3}, device()),
                           from_host(std::vector<float>{1, 2, 0, 0}, device()));
  EXPECT_BITS(stored, float, 1, 2, 0, 0);

  Random random(3);
  Integers indices(200001);
  Integers expected(1000, -1);
  for (std::size_t k = 0; k < indices.size(); ++k) {
    indices[k] = pick(random, -900, 899);
    expected[(indices[k] + 1000) % 1000] = static_cast<std::int64_t>(k);
  }
  EXPECT_TRUE(has_bits(put(full({1000}, -1, DType::i64, device()), from_host(indices, device()),
                           arange(indices.size(), DType::i64, device())),
                       expected));
}

TEST_P(Indexing, ReplacesARegion) {
  const Array a = from_host(Integers{0, 1, 2, 3, 4, 5}, {2, 3}, device());
  const Array pair = from_host(Integers{7, 8}, device());
  EXPECT_BITS(put_slice(a, {Ellipsis{}, Slice{.step = -2}}, pair), std::int64_t, 8, 1, 7, 8, 4, 7);
  EXPECT_BITS(put_slice(a, {-1, 1}, 9), std::int64_t, 0, 1, 2, 3, 9, 5);
  EXPECT_BITS(put_slice(transpose(a), {1}, reshape(pair, {1, 1, 2})), std::int64_t, 0, 3, 7, 8, 2, 5);
  EXPECT_BITS(put_slice(a, {Slice{.start = 2}}, 9), std::int64_t, 0, 1, 2, 3, 4, 5);
  EXPECT_BITS(put_slice(slice(a, {0, 0}), {}, 9), std::int64_t, 9);
  EXPECT_BITS(a, std::int64_t, 0, 1, 2, 3, 4, 5);
}

TEST_P(Indexing, AssignsToOneHandleAlone) {
  Array a = from_host(Integers{0, 1, 2, 3, 4, 5}, {2, 3}, device());
  const Array earlier = a;
  const Array lazy = slice(a, {1}) * 2;
  assign(a, {Ellipsis{}, Slice{1}}, slice(a, {Ellipsis{}, Slice{.stop = -1}}));
  assign(a, {a == 3}, -1);
  assign(a, {0, from_host(Integers{2, 2}, device())}, from_host(Integers{7, 8}, device()));
  EXPECT_BITS(a, std::int64_t, 0, 0, 8, -1, -1, 4);
  EXPECT_BITS(earlier, std::int64_t, 0, 1, 2, 3, 4, 5);
  EXPECT_BITS(lazy, std::int64_t, 6, 8, 10);
}

TEST_P(Indexing, AssignsInPlaceWhenNothingElseReads) {
  Array a = eval(arange(1 << 18, DType::i64, device()));
  const Array first = slice(a, {0});
  const auto before = device().counters().bytes_in_use;
  assign(a, {0}, 9);
  // A copy would leave the old memory to `first`.
  EXPECT_LT(device().counters().bytes_in_use, before + (1 << 20));
  EXPECT_BITS(slice(a, {Slice{.stop = 2}}), std::int64_t, 9, 1);
  EXPECT_BITS(first, std::int64_t, 0);
}

TEST(IndexingErrors, NameTheCause) {
  const Array a = zeros({2, 3}, DType::u8, Device::cpu());
  const Array first = zeros({1}, DType::i32, Device::cpu());
  EXPECT_ERROR(take(a, a > 0), ValueError, "take: indices must be integers, but are bool");
  EXPECT_ERROR(take(a, first, 2), IndexError, "take: axis 2");
  EXPECT_ERROR(take(a, first.to(open_for_test("cpu/baseline"))), ValueError, "different devices");
  EXPECT_ERROR(take(a, reshape(first, Shape(8, 1)), 0), ShapeError, "over the limit");
  EXPECT_ERROR(put(a, first, 256), ValueError, "256");
  EXPECT_ERROR(put_slice(a, {0}, a), ShapeError, "values of shape (2, 3) cannot be broadcast");
}

}  // namespace
}  // namespace isobit::test
