"""Getting started: the first files, and a check of the whole set-up."""
