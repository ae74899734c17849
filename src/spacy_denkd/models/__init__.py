"""The registered architectures, and the shims that hold their torch modules."""
