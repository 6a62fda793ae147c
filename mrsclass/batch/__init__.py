"""Many inputs to one cohort."""
