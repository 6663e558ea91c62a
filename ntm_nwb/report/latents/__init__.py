"""The part of the report about latents."""
