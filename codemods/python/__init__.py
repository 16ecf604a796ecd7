"""What Python code does, as far as can be told without running it. It knows of no API."""
