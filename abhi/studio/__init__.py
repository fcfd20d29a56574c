"""What Graph Studio asks of memory: bounded views of the graph, and details to show beside them."""
