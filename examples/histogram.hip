// HIP without ROCm's headers, so that clang alone can compile it.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))

extern "C" __device__ float __ocml_log2_f32(float);

static __device__ void synchronise() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// Each workgroup counts in LDS, and then adds its counts to the totals.
template <int BINS, typename Bin> __device__ void histogram(const float *values, int count, int *totals, Bin bin) {
  static __shared__ int counts[BINS];
  int lane = __builtin_amdgcn_workitem_id_x(), size = __builtin_amdgcn_workgroup_size_x();
  if (lane < BINS)
    counts[lane] = 0;
  synchronise();
  for (int at = __builtin_amdgcn_workgroup_id_x() * size + lane; at < count; at += __builtin_amdgcn_grid_size_x())
    if (unsigned chosen = bin(values[at]); chosen < BINS)
      __atomic_fetch_add(&counts[chosen], 1, __ATOMIC_RELAXED);
  synchronise();
  if (lane < BINS)
    __atomic_fetch_add(&totals[lane], counts[lane], __ATOMIC_RELAXED);
}

extern "C" __global__ void octaves(const float *values, int count, float lowest, int *totals) {
  histogram<16>(values, count, totals, [=](float value) { return int(__ocml_log2_f32(value / lowest)); });
}
