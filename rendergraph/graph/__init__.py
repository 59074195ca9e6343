"""What a user declares. All of it is plain data: it touches no GPU and can be pickled."""
