//! Differences of timestamps.

/// Intel's counter has 36 bits, and wraps within the hour.
pub fn ticks_between(start: u64, end: u64, bits: u32) -> i64 {
    ((end.wrapping_sub(start) << (64 - bits)) as i64) >> (64 - bits)
}

#[cfg(test)]
mod tests {
    use super::ticks_between;

    #[test]
    fn a_difference_survives_the_counter_wrapping() {
        assert_eq!(ticks_between((1 << 36) - 3, 4, 36), 7);
        assert_eq!(ticks_between(4, (1 << 36) - 3, 36), -7);
        assert_eq!(ticks_between(10, 1 << 40, 64), (1 << 40) - 10);
    }
}
