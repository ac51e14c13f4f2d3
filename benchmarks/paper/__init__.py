"""The DiffVec paper's experiments, at a small budget. See docs/paper.md."""
