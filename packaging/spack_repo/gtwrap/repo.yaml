repo:
  namespace: gtwrap
  api: v2.0
