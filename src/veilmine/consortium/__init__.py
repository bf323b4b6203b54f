"""A real consortium: its members and their agreement, the hub, the sites and the analyst."""
