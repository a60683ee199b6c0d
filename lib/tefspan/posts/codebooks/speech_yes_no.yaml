dimensions:
  stance:
    question: Does the speaker support the bill?
    labels:
      "yes": The speaker is in favour of the bill.
      "no": The speaker is against the bill.
