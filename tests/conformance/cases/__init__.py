"""The cases, by subject. Every module here is collected."""
