"""The models that Ollama, LM Studio and the Hugging Face cache hold, to be served in place."""
