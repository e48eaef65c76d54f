"""What goes wrong between a heart and its samples. The gate learns from these, and `robustness` measures with them."""
