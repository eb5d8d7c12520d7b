"""Reader studies as Ma 2022 ran them: the edit timer, the records, and their tables."""
