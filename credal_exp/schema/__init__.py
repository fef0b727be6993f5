"""What columns mean: numbers, dates, categories, labels and identifiers, and their encoding."""
