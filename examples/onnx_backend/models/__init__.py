"""Three real models, each a command. They download their weights from Hugging Face."""
