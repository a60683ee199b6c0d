dimensions:
  stance:
    question: Does the speaker support or oppose the bill?
    labels:
      support: The speaker is in favour of the bill.
      oppose: The speaker is against the bill.
