"""Chat, image generation and local encoders."""
