//! Run-time selection of wider SIMD instructions.

/// Runs `work`, compiled for AVX2 if the processor supports it. Only code that is inlined into the closure
/// uses AVX2, which is why the hot paths are marked `#[inline(always)]`.
///
/// Rust neither fuses nor reorders floating-point operations, so both paths give bit-identical results.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: AVX2 support was detected above.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// Equivalent to `[0, 1, 2].map(work)`, but always inlined, so that it uses AVX2 inside `vectorised`.
#[inline(always)]
pub fn map3<T>(work: impl Fn(usize) -> T) -> [T; 3] {
    [work(0), work(1), work(2)]
}
