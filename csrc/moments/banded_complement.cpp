#include "moments/banded_complement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// A position's list, less the corner.
std::span<const std::int32_t> levels_in_list(const GramPattern& pattern, Index at) {
  const std::int32_t* begin = pattern.positions.data() + pattern.entries(at).begin;
  const std::int32_t* end = pattern.positions.data() + pattern.entries(at).end;
  return {std::lower_bound(begin, end, pattern.corner), end};
}

// Joins the positions past the corner that have a product.
class LevelGraph {
 public:
  explicit LevelGraph(const GramPattern& pattern)
      : pattern_(pattern), starts_(pattern.diagonal_from + 2) {
    for (Index at = pattern.corner; at < pattern.size(); ++at) {
      for (const std::int32_t earlier : levels_in_list(pattern, at)) ++starts_[earlier + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    later_.resize(starts_.back());
    for (Index at = pattern.corner; at < pattern.size(); ++at) {
      for (const std::int32_t earlier : levels_in_list(pattern, at))
        later_[starts_[earlier + 1]++] = static_cast<std::int32_t>(at);
    }
  }

  // Returns the positions that `start` is connected to, nearest first, and gives them this mark.
  std::vector<std::int32_t> search(std::int32_t start, char mark, std::vector<char>& marks) const {
    std::vector<std::int32_t> found;
    const auto visit = [&](std::int32_t at) {
      if (std::exchange(marks[at], mark) != mark) found.push_back(at);
    };
    visit(start);
    for (Index next = 0; next < std::ssize(found); ++next) {
      const std::int32_t at = found[next];
      for (const std::int32_t earlier : levels_in_list(pattern_, at)) visit(earlier);
      if (at >= pattern_.diagonal_from) continue;
      for (Index e = starts_[at]; e < starts_[at + 1]; ++e) visit(later_[e]);
    }
    return found;
  }

 private:
  const GramPattern& pattern_;
  std::vector<Index> starts_;
  Buffer<std::int32_t> later_;
};

std::vector<std::int32_t> places_of(const GramPattern& pattern) {
  const LevelGraph graph(pattern);
  std::vector<std::int32_t> places(pattern.diagonal_from);
  auto next = static_cast<std::int32_t>(pattern.diagonal_from - pattern.corner);
  std::iota(places.begin(), places.begin() + pattern.corner, next);
  std::vector<char> marks(pattern.size());
  for (auto start = static_cast<std::int32_t>(pattern.corner); start < pattern.diagonal_from;
       ++start) {
    if (marks[start] != 0) continue;
    // From a far end, a chain is searched in one direction and not two.
    const std::int32_t far = graph.search(start, 1, marks).back();
    for (const std::int32_t at : graph.search(far, 2, marks)) {
      if (at < pattern.diagonal_from) places[at] = --next;
    }
  }
  return places;
}

}  // namespace

BandedComplement::BandedComplement(const SparseGram& gram)
    : gram_(gram), places_(places_of(*gram.pattern)), first_(places_.size()) {
  const GramPattern& pattern = *gram.pattern;
  std::iota(first_.begin(), first_.end() - pattern.corner, 0);
  const auto join = [&](Index one, Index other) {
    first_[std::max(one, other)] = std::min({first_[std::max(one, other)], one, other});
  };
  for (Index at = pattern.corner; at < pattern.size(); ++at) {
    const auto list = levels_in_list(pattern, at);
    if (list.empty()) continue;
    // An eliminated level joins all of its list to each other.
    const auto place_of = [&](std::int32_t position) { return places_[position]; };
    const Index partner =
        place_of(at < pattern.diagonal_from ? static_cast<std::int32_t>(at)
                                            : std::ranges::min(list, {}, place_of));
    for (const std::int32_t other : list) join(partner, places_[other]);
  }
}

double BandedComplement::cost() const {
  constexpr double kMostValues = 3e7;  // As for a dense factor.
  const GramPattern& pattern = *gram_.pattern;
  const Index levels = pattern.diagonal_from - pattern.corner;
  const auto corner = static_cast<double>(pattern.corner);
  double values = corner * pattern.diagonal_from;
  double products = corner * values / 2;
  for (Index j = 0; j < levels; ++j) {
    const auto width = static_cast<double>(j - first_[j] + 1);
    values += width;
    products += width * (width / 2 + corner);
  }
  double pairs = 0;
  for (Index at = pattern.diagonal_from; at < pattern.size(); ++at)
    pairs += square(static_cast<double>(pattern.entries(at).size())) / 2;
  return values > kMostValues ? INFINITY : pairs + 15 * values + products / 4;
}

// S, less C's diagonal.
Envelope BandedComplement::summed(const Vector& inverse) const {
  const GramPattern& pattern = *gram_.pattern;
  Envelope s(first_);
  const auto set = [&](Index one, Index other, double value) {
    if (inverse[one] > 0 && inverse[other] > 0)
      s.column(std::max(places_[one], places_[other]))[std::min(places_[one], places_[other])] =
          value;
  };
  for (Index at = 0; at < pattern.corner; ++at) {
    for (Index other = 0; other < at; ++other) set(other, at, gram_.corner(other, at));
  }
  for (Index at = pattern.corner; at < pattern.diagonal_from; ++at) {
    for (Index e = pattern.entries(at).begin; e < pattern.entries(at).end; ++e)
      set(pattern.positions[e], at, gram_.values[e]);
  }
  // Tasks own columns, so that how many there are changes no sum.
  const Index tasks = thread_count();
  std::vector<Index> owners(places_.size());
  for (Index j = 0; j < std::ssize(owners); ++j) owners[j] = j / 4 % tasks;
  parallel_for(tasks, [&](Index task) {
    std::vector<std::pair<std::int32_t, double>> list;  // Places and values, ascending.
    for (Index at = pattern.diagonal_from; at < pattern.size(); ++at) {
      list.clear();
      const auto append = [&](Index begin, Index end) {
        for (Index e = begin; e < end; ++e) {
          if (inverse[pattern.positions[e]] > 0)
            list.emplace_back(places_[pattern.positions[e]], gram_.values[e]);
        }
      };
      const Range entries = gram_.next_list(at);
      const Index first_level = entries.end - std::ssize(levels_in_list(pattern, at));
      append(first_level, entries.end);
      std::ranges::sort(list, {}, &std::pair<std::int32_t, double>::first);
      append(entries.begin, first_level);
      for (Index b = 0; b < std::ssize(list); ++b) {
        if (owners[list[b].first] != task) continue;
        const double factor = list[b].second * inverse[at];
        double* column = s.column(list[b].first);
        for (Index a = 0; a <= b; ++a) column[list[a].first] -= factor * list[a].second;
      }
    }
  });
  return s;
}

void BandedComplement::factor(const Vector& diagonal, const Vector& inverse, double jitter) {
  const Envelope s = summed(inverse);
  for (;; jitter *= 100) {
    factor_ = jitter < 100 ? s : Envelope(first_);  // Only NaN gets that far.
    for (Index at = 0; at < std::ssize(places_); ++at) {
      double& entry = factor_.column(places_[at])[places_[at]];
      entry = inverse[at] > 0 ? entry + diagonal[at] * (1 + jitter) : 1;
    }
    if (factor_.factor()) return;
  }
}

void BandedComplement::solve(std::span<double> v) const {
  Vector ordered(places_.size());
  for (Index at = 0; at < std::ssize(places_); ++at) ordered[places_[at]] = v[at];
  factor_.solve(ordered);
  for (Index at = 0; at < std::ssize(places_); ++at) v[at] = ordered[places_[at]];
}

}  // namespace fastfit
