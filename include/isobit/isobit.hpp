#pragma once

#include "isobit/array.hpp"
#include "isobit/creation.hpp"
#include "isobit/device.hpp"
#include "isobit/dtype.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/io.hpp"
#include "isobit/math.hpp"
#include "isobit/print.hpp"
#include "isobit/reductions.hpp"
#include "isobit/scalar.hpp"
#include "isobit/views.hpp"
