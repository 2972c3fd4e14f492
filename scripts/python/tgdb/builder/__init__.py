"""The one writer of .tg text, which every importer uses. It needs neither PyTorch nor NumPy."""
