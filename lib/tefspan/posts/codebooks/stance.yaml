dimensions:
  stance:
    question: What is the writer's stance on "{topic}"?
    labels:
      supportive: The writer is in favour of it.
      opposed: The writer is against it.
