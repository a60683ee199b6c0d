dimensions:
  opinion:
    question: Is the writer's opinion of the film positive or negative?
    labels:
      positive: The writer likes the film.
      negative: The writer dislikes the film.
