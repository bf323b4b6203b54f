"""One job from start to finish, as a site, as the helper, or as everyone at once."""
