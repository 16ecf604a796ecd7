"""What is known about the Chat Completions API: its clients, shapes, models and versions."""
