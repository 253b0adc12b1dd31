"""Each reward measures one sample; `base` supplies everything else."""
