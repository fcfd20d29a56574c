"""Whether two statements can both hold. `judge` gives the verdict, and `reasons` says why without a model."""
