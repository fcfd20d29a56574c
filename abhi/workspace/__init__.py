"""What every verb works on: the open database, its transactions, and the ways in and out of the working graph."""
