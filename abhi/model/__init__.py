"""Records: their kinds, their versions, their byte form, and what a reader sees of them."""
