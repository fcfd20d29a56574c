"""The verbs behind Graph Studio and exported pages. Each gives a bounded answer, whatever the memory holds."""
