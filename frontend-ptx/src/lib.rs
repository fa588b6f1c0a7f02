//! Reads fatbins and PTX, and translates kernels to cuvee's IR.
