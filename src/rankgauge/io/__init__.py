"""What all readers and writers share: whole files, escaped text and pictures."""
