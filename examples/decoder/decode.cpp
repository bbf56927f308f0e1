// The same block from C++. It reads what `python decode.py FILE` wrote.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <fstream>

#include "decoder_device.h"

namespace ops = decoder::ops;
namespace run = decoder::run;

constexpr std::int64_t kSteps = 64, kHeads = 4, kHead = 32, kHidden = 256, kWidth = kHeads * kHead;

void require(const run::Result& result) {
  if (result) return;
  std::fprintf(stderr, "%s\n", result.error.c_str());
  std::exit(1);
}

// The calls of one step, and the buffers that they use.
class Block {
 public:
  Block(run::Device& device, std::istream& file) : device_(device), file_(file) {
    const run::Buffer &gain = load(4 * kWidth), &second_gain = load(4 * kWidth);
    const Matrix wq = matrix(kWidth, kWidth), wk = matrix(kWidth, kWidth), wv = matrix(kWidth, kWidth);
    const Matrix wo = matrix(kWidth, kWidth), gate = matrix(kHidden, kWidth);
    const Matrix up = matrix(kHidden, kWidth), down = matrix(kWidth, kHidden);
    const run::Buffer &keys = make(4 * kSteps * kWidth), &values = make(4 * kSteps * kWidth);
    static const ops::Shape heads{kHeads, kHead}, cache{kSteps, kHeads, kHead};
    const auto rope = [](std::int64_t pos) { return ops::rope(heads, pos); };
    const auto append = [](std::int64_t pos) { return ops::append(cache, heads, pos); };
    const auto attend = [](std::int64_t pos) { return ops::attend(heads, cache, cache, pos); };
    const ops::Plan norm = ops::rms_norm({kWidth}, {kWidth}), add = ops::add({kWidth}, {kWidth});

    x = &make(4 * kWidth);
    const run::Buffer& normed = call(norm, {*x, gain});
    const run::Buffer &q = project(wq, normed), &k = project(wk, normed), &v = project(wv, normed);
    const run::Buffer &turned_q = call(rope, {q}), &turned_k = call(rope, {k});
    call(append, {keys, turned_k});
    call(append, {values, v});
    const run::Buffer& middle = call(add, {*x, project(wo, call(attend, {turned_q, keys, values}))});
    const run::Buffer& again = call(norm, {middle, second_gain});
    const run::Buffer& hidden = call(ops::swiglu({kHidden}, {kHidden}), {project(gate, again), project(up, again)});
    y = &call(add, {middle, project(down, hidden)});
  }

  void decode(std::int64_t pos) {
    for (auto& [each, plan] : moving_) require(each->update(plan(pos)));
    require(device_.submit([&](VkCommandBuffer commands) { return run::record_calls(commands, order_); }));
  }

  const run::Buffer *x, *y;

 private:
  using PlanAt = ops::Plan (*)(std::int64_t pos);
  struct Matrix {
    std::int64_t rows, columns;
    const run::Buffer &scales, &words;
  };

  const run::Buffer& make(std::int64_t bytes) {
    require(buffers_.emplace_back(device_.buffer(static_cast<std::size_t>(bytes))).result());
    return buffers_.back();
  }

  const run::Buffer& load(std::int64_t bytes) {
    file_.read(static_cast<char*>(make(bytes).data()), bytes);
    return buffers_.back();
  }

  Matrix matrix(std::int64_t rows, std::int64_t columns) {
    return {rows, columns, load(rows * columns / 16), load(rows * columns / 2)};
  }

  const run::Buffer& project(const Matrix& w, const run::Buffer& input) {
    const ops::Plan plan = ops::project({w.rows, w.columns / 32}, {w.rows, w.columns / 8}, {w.columns});
    return call(plan, {w.scales, w.words, input});
  }

  // Gives the output, if the op has one.
  const run::Buffer& call(const ops::Plan& plan, std::vector<run::Resource> resources) {
    run::Call& made = calls_.emplace_back(device_.context().call(plan));
    if (!plan.outputs.empty()) resources.push_back(make(plan.tensors.back().bytes));
    require(made.bind(resources));
    order_.push_back(&made);
    return buffers_.back();
  }

  const run::Buffer& call(PlanAt plan, std::vector<run::Resource> resources) {
    const run::Buffer& output = call(plan(0), std::move(resources));
    moving_.emplace_back(&calls_.back(), plan);
    return output;
  }

  run::Device& device_;
  std::istream& file_;
  std::deque<run::Buffer> buffers_;
  std::deque<run::Call> calls_;
  std::vector<const run::Call*> order_;
  std::vector<std::pair<run::Call*, PlanAt>> moving_;  // the calls that take the position
};

int main(int count, char** words) {
  std::ifstream file(count == 2 ? words[1] : "", std::ios::binary);
  run::Device device;
  require(device.result());
  Block block(device, file);
  std::vector<float> numbers(2 * kSteps * kWidth);  // the tokens, and then NumPy's results
  if (!file.read(reinterpret_cast<char*>(numbers.data()), 8 * kSteps * kWidth)) {
    require({"give the file that `python decode.py FILE` wrote"});
  }
  for (std::int64_t pos = 0; pos < kSteps; ++pos) {
    const float *token = numbers.data() + pos * kWidth, *expected = token + kSteps * kWidth;
    std::memcpy(block.x->data(), token, block.x->size());
    block.decode(pos);
    for (const float result : block.y->read<float>()) {
      if (!(std::fabs(result - *expected++) <= 1e-3f)) require({"step " + std::to_string(pos) + " differs"});
    }
  }
  std::printf("%d steps agree with NumPy on %s\n", static_cast<int>(kSteps), device.profile().name.c_str());
}
