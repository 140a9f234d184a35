"""Objects that have an address: their memory, the words of their slots, and how values get there."""
