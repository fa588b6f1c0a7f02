//! Devices, memory and queues, over every back end.
