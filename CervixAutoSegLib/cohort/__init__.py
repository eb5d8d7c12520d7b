"""A clinic's archive as cases: finding them, matching names, splitting by patient. No torch here."""
