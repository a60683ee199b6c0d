dimensions:
  opinion:
    question: Does the writer like or dislike the film?
    labels:
      like: The writer likes the film.
      dislike: The writer dislikes the film.
