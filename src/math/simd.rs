//! Run-time selection of wider SIMD instructions.

/// Runs `work`, compiled for AVX2 and FMA if the processor has them. Only code that is inlined into the closure
/// uses AVX2, which is why the hot paths are marked `#[inline(always)]`.
///
/// Rust neither fuses nor reorders floating-point operations, and `mul_add` rounds once on any processor. So
/// both paths give bit-identical results.
#[multiversion::multiversion(targets("x86_64+avx2+fma"))]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Returns `value`, which the compiler must have in memory by then. That makes it compute all SIMD lanes at once
/// even if they are then used one by one.
#[inline(always)]
pub fn in_lanes<T>(value: &T) -> &T {
    std::hint::black_box(value);
    value
}

/// Equivalent to `[0, 1, 2].map(work)`, but always inlined, so that it uses AVX2 inside `vectorised`.
#[inline(always)]
pub fn map3<T>(work: impl Fn(usize) -> T) -> [T; 3] {
    [work(0), work(1), work(2)]
}
