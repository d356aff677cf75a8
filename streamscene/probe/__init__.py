"""Whether a camera works, what is wrong with it, and how many such this machine can carry."""
