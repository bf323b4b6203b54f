"""A site's records: reading them and counting them."""
