"""One photograph from start to end: grade, segment, tidy, measure, check."""
