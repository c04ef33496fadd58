//! Wider vector instructions, chosen at run time.

/// Runs `work`, compiled for AVX2 if the processor has it. Only what is inlined into it gains.
///
/// Rust neither fuses nor reorders floating-point operations, so both paths give the same bits.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has just said that it has AVX2.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// `[0, 1, 2].map(work)`, but sure to be inlined, and so to be compiled for the wider instructions.
#[inline(always)]
pub fn each<T>(work: impl Fn(usize) -> T) -> [T; 3] {
    [work(0), work(1), work(2)]
}
