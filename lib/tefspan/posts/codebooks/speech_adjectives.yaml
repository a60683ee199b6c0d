dimensions:
  stance:
    question: Does the speaker support or oppose the bill?
    labels:
      supportive: The speaker is in favour of the bill.
      opposed: The speaker is against the bill.
