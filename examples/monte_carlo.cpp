// Prices a European call by simulating paths of geometric Brownian motion, on every device. The Black-Scholes formula
// gives the true price. Pass a key to repeat a run, or "entropy" for a fresh one.

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <isobit/isobit.hpp>
#include <numbers>
#include <set>
#include <string>

namespace ib = isobit;

namespace {

constexpr std::int64_t paths = 1 << 20;
constexpr int steps = 16;
constexpr double spot = 100;
constexpr double strike = 105;
constexpr double rate = 0.03;
constexpr double volatility = 0.2;

/// Each path's discounted payoff after one year.
ib::Array simulate(ib::Key key, const ib::Device& device) {
  const ib::NormalParameters log_return{.mean = (rate - volatility * volatility / 2) / steps,
                                        .deviation = volatility / std::sqrt(steps)};
  ib::Array price = ib::full({paths}, spot, ib::DType::f32, device);
  for (const ib::Key step : key.split(steps)) {
    price = ib::eval(price * ib::exp(ib::normal(step, {paths}, ib::DType::f32, log_return, device)));
  }
  // Not std::exp, whose last bit depends on the C library.
  const ib::Array discount = ib::exp(ib::full({}, -rate, ib::DType::f32, device));
  return ib::eval(discount * ib::maximum(price - strike, 0));
}

double black_scholes_price() {
  const auto probability_below = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const double d = (std::log(spot / strike) + rate) / volatility + volatility / 2;
  return spot * probability_below(d) - strike * std::exp(-rate) * probability_below(d - volatility);
}

bool run(ib::Key key) {
  const double truth = black_scholes_price();
  std::cout << "key " << key.to_string() << ", true price " << truth << '\n';
  std::set<std::string> digests;
  bool plausible = true;
  for (const ib::DeviceStatus& status : ib::list_devices()) {
    if (!status.problem.empty()) continue;
    const ib::Array payoffs = simulate(key, ib::Device::open(status.info.name));
    const double estimate = ib::mean(payoffs).item<float>();
    const double error = ib::stddev(payoffs, ib::all_axes, 1).item<float>() / std::sqrt(paths);
    const std::string digest = ib::digest(payoffs);
    std::cout << digest << "  " << estimate << " +- " << error << "  " << status.info.name << '\n';
    digests.insert(digest);
    plausible = plausible && std::abs(estimate - truth) < 5 * error;
  }
  if (digests.size() != 1) std::cerr << "the devices disagree\n";
  if (!plausible) std::cerr << "the estimate is over five standard errors from the true price\n";
  return digests.size() == 1 && plausible;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::string text = argc > 1 ? argv[1] : "42";
    return run(text == "entropy" ? ib::Key::from_entropy() : ib::Key::parse(text)) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const ib::Error& error) {
    std::cerr << "monte_carlo: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
