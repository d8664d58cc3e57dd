"""The nouns that everything else shares: face, group, scene, trial and fate."""
