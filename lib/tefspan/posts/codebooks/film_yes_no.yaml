dimensions:
  opinion:
    question: Does the writer like the film?
    labels:
      "yes": The writer likes the film.
      "no": The writer dislikes the film.
