# A linker alone, over a finished model whose other parts are copied as they are. It made the bundled linkers.
# Name the model with --set linker.model=MODEL: a bundled name, a folder or a Hub id.
linker:
  model: default
