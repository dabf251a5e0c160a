"""The rules beside the reads themselves, a file for each subject. Each yields failures or gaps."""
