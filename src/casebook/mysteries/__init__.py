"""Programs that come with a symptom and nothing else."""
