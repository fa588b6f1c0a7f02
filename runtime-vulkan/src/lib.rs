//! The Vulkan back end.
