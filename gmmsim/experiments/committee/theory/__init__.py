"""What theory says of a teacher before any data are drawn."""
