"""The miners. They know nothing of keys or sockets."""
