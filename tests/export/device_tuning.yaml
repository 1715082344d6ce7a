format: 1
device: Carte É (TM) 40
winners:
  - {op: edges, when: rows > 1, kernel: narrow}
