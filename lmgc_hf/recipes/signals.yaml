# A signal head alone, over a finished model whose other parts are copied as they are.
# Name the model with --set signals.model=MODEL: a bundled name, a folder or a Hub id.
signals:
  model: default
