// Two ranks, each of which sees one device, hand device pointers straight to MPI.
#include <mpi.h>

#include "check.cuh"

__global__ void fill(int* data, int n, int rank) {
  if (global_id() < n) data[global_id()] = global_id() * 3 + rank;
}

int main(int count, char** arguments) {
  int rank, devices;
  CUDA(cudaGetDeviceCount(&devices));
  CHECK(devices == 1);
  CUDA(cudaSetDevice(0));
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // Small messages are sent at once, and large ones after a handshake.
  for (int n : {1, 1000, 1 << 20}) {
    Dev<int> mine(n), theirs(n), sums(n);
    fill<<<(n + 255) / 256, 256>>>(mine, n, rank);
    SYNC();
    MPI_Sendrecv(mine.p, n, MPI_INT, 1 - rank, 0, theirs.p, n, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(mine.p, sums.p, n, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Bcast(mine.p, n, MPI_INT, 1, MPI_COMM_WORLD);
    vector<int> received = theirs.host(), reduced = sums.host(), broadcast = mine.host();
    for (int i = 0; i < n; i++) {
      expect("received", i, received[i], i * 3 + 1 - rank);
      expect("reduced", i, reduced[i], i * 6 + 1);
      expect("broadcast", i, broadcast[i], i * 3 + 1);
    }
  }
  MPI_Finalize();
  return verdict();
}
