"""What causal and text-to-text models share: prompts as prefix trees, and their bias toward some replies."""
