"""Graph Studio: a local server that presents the verbs, and the viewer that it and exported pages share."""
