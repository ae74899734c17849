"""Running a pipeline over a user's texts."""
