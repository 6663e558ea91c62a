"""The figures about latents. Each function returns one sheet."""
