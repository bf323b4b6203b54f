"""`veilmine demo`: synthetic clinics, and what they gain by mining together."""
