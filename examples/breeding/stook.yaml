sources:
  markers:
    from: incoming/
    into: {database: "sqlite:///breeding.db", maps: maps/}
    watch: true
