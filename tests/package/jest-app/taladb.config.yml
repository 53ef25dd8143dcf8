This is not a config that parses: [
