"""Training a search agent offline: Hyper-Search, DR-TTS, SFT and GRPO."""
