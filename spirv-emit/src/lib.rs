//! Spells lowered IR as SPIR-V.
