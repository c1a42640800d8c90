"""Our own C, C++ and CUDA sources, and the builder that turns them into test wheels."""
