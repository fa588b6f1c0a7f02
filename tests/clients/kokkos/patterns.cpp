// Kokkos's parallel patterns on its CUDA back end, against loops on the host.
#include <Kokkos_Core.hpp>

#include "check.cuh"

using Team = Kokkos::TeamPolicy<>::member_type;
using Numbers = Kokkos::View<long*>;
constexpr int N = 100003, ROWS = 37, COLUMNS = 211;

HD long item(int i) { return (i * 2654435761u >> 12) % 1000 + (i == 4321 ? 5000 : 0); }

template <class View>
auto on_host(const View& view) { return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view); }

void ranges(Numbers items) {
  Numbers prefixes("prefixes", N), bins("bins", 10);
  long sum, scanned;
  double halves;
  Kokkos::MaxLoc<long, int>::value_type largest;
  Kokkos::parallel_for(N, KOKKOS_LAMBDA(int i) { items(i) = item(i), Kokkos::atomic_increment(&bins(item(i) % 10)); });
  Kokkos::parallel_reduce(N, KOKKOS_LAMBDA(int i, long& a, double& b) { a += items(i), b += items(i) / 2.0; }, sum, halves);
  Kokkos::parallel_reduce(N, KOKKOS_LAMBDA(int i, decltype(largest)& best) {
    if (items(i) > best.val) best.val = items(i), best.loc = i;
  }, Kokkos::MaxLoc<long, int>(largest));
  Kokkos::parallel_scan(N, KOKKOS_LAMBDA(int i, long& before, bool is_final) {
    if (is_final) prefixes(i) = before;
    before += items(i);
  }, scanned);

  long total = 0, counts[10] = {};
  auto got = on_host(prefixes);
  for (int i = 0; i < N; i++) expect("scan", i, got(i), total), total += item(i), counts[item(i) % 10]++;
  for (int i = 0; i < 10; i++) expect("bins", i, on_host(bins)(i), counts[i]);
  CHECK(sum == total && scanned == total && halves == total / 2.0);
  CHECK(largest.loc == 4321 && largest.val == item(4321));
}

void teams(Numbers items) {
  using Scratch = Kokkos::View<long*, Kokkos::Cuda::scratch_memory_space, Kokkos::MemoryUnmanaged>;
  Kokkos::View<long**> prefixes("prefixes", ROWS, COLUMNS);
  Numbers sums("sums", ROWS);
  auto policy = Kokkos::TeamPolicy<>(ROWS, 16, 8).set_scratch_size(0, Kokkos::PerTeam(Scratch::shmem_size(COLUMNS)));
  long total;
  Kokkos::parallel_reduce(policy, KOKKOS_LAMBDA(const Team& team, long& all) {
    int row = team.league_rank();
    Scratch reversed(team.team_scratch(0), +COLUMNS);
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, +COLUMNS), [&](int i) { reversed(COLUMNS - 1 - i) = items(row * COLUMNS + i); });
    team.team_barrier();
    long sum;
    Kokkos::parallel_reduce(Kokkos::TeamThreadRange(team, +COLUMNS), [&](int i, long& outer) {
      long inner;
      Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(team, i % 20), [&](int j, long& part) { part += reversed(i) * j; }, inner);
      outer += inner;
    }, sum);
    Kokkos::parallel_scan(Kokkos::TeamThreadRange(team, +COLUMNS), [&](int i, long& before, bool is_final) {
      if (is_final) prefixes(row, i) = before;
      before += reversed(i);
    });
    Kokkos::single(Kokkos::PerTeam(team), [&] { sums(row) = sum, all += sum; });
  }, total);

  auto got = on_host(prefixes);
  for (int row = 0; row < ROWS; row++) {
    long before = 0, sum = 0;
    for (int i = 0; i < COLUMNS; i++) {
      long value = item(row * COLUMNS + COLUMNS - 1 - i);
      expect("team scan", i, got(row, i), before);
      before += value, sum += value * (i % 20 * (i % 20 - 1) / 2);
    }
    expect("team sum", row, on_host(sums)(row), sum);
    total -= sum;
  }
  CHECK(total == 0);
}

// Wide atomics take locks, and a large functor travels through constant memory.
void others() {
  Kokkos::View<Kokkos::complex<double>> wide("wide");
  Kokkos::Array<int, 3000> table;
  for (int i = 0; i < 3000; i++) table[i] = i;
  Kokkos::parallel_for(3000, KOKKOS_LAMBDA(int i) { Kokkos::atomic_add(&wide(), Kokkos::complex<double>(table[i], 1)); });
  CHECK(on_host(wide)() == Kokkos::complex<double>(2999 * 1500, 3000));

  long sum;
  Kokkos::MDRangePolicy<Kokkos::Rank<3>> box({0, 0, 0}, {11, 13, 17});
  Kokkos::parallel_reduce(box, KOKKOS_LAMBDA(int x, int y, int z, long& part) { part += x * y * z; }, sum);
  CHECK(sum == 55 * 78 * 136);
}

int main(int count, char** arguments) {
  Kokkos::ScopeGuard kokkos(count, arguments);
  Numbers items("items", N);
  ranges(items), teams(items), others();
  return verdict();
}
